package scaledobject

import (
	"hash/crc32"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// activeHeartbeat is how often lastActiveTime is written for an object that stays active.
// It is a steady object's only write, of which there should be less than one in five minutes.
const activeHeartbeat = 6 * time.Minute

// heartbeatPhase gives each object a moment of its own in the period. A fleet
// that was deployed or woken at once would otherwise write at once, for ever.
func heartbeatPhase(uid types.UID) time.Duration {
	return time.Duration(crc32.ChecksumIEEE([]byte(uid))) * time.Second % activeHeartbeat
}

// nextHeartbeat returns the moment of this phase that is nearest to one period after the last write.
func nextHeartbeat(last time.Time, phase time.Duration) time.Time {
	return last.Add(activeHeartbeat - phase).Round(activeHeartbeat).Add(phase)
}
