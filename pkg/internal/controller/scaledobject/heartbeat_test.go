package scaledobject

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/weir-project/weir/pkg/internal/rules"
)

func TestAFleetThatWokeAtOnceWritesEvenly(t *testing.T) {
	const fleet, pollingInterval, length = 3000, time.Minute, 30 * time.Minute
	writes := map[time.Duration]int{}
	for i := range fleet {
		s := situation{replicas: 1, active: true, wasActive: true, lastActive: now, phase: heartbeatPhase(types.UID(fmt.Sprint("uid-", i)))}
		for elapsed := pollingInterval; elapsed <= length; elapsed += pollingInterval {
			written := decide(rules.Plan{}, s, now.Add(elapsed)).lastActive
			if written.Equal(s.lastActive) {
				continue
			}
			if s.lastActive.After(now) {
				require.Equal(t, activeHeartbeat, written.Sub(s.lastActive))
			}
			s.lastActive = written
			writes[elapsed]++
		}
	}
	for elapsed := pollingInterval; elapsed < activeHeartbeat/2; elapsed += pollingInterval {
		assert.Zero(t, writes[elapsed], elapsed)
	}
	for elapsed := activeHeartbeat/2 + pollingInterval; elapsed <= length; elapsed += pollingInterval {
		assert.InEpsilon(t, fleet/activeHeartbeat.Minutes(), writes[elapsed], 0.2, elapsed)
	}
}
