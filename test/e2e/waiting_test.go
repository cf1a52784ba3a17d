package e2e

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/util/cert"

	keda "github.com/weir-project/weir/pkg/apis/keda/v1alpha1"
	"github.com/weir-project/weir/test/rig"
)

func withGrace(manifest, period string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {annotations: {weir.dev/grace-period: "+period+"}, ", 1)
}

func weirsWarnings(ns *rig.Namespace) []corev1.Event {
	return slices.DeleteFunc(ns.Events(corev1.EventTypeWarning), func(event corev1.Event) bool { return event.Source.Component != "weir" })
}

// awaitReadyEvent waits for the event that an object is ready. Weir's earlier events have then arrived.
func awaitReadyEvent(t *testing.T, ns *rig.Namespace, name string) {
	t.Helper()
	rig.Await(t, func(context.Context) error {
		return rig.Equal("whether the event is there", slices.ContainsFunc(ns.Events(corev1.EventTypeNormal), func(event corev1.Event) bool {
			return event.InvolvedObject.Name == name && (event.Reason == "ScaledObjectReady" || event.Reason == "MetricAvailable")
		}), true)
	})
}

func TestMissingReferenceIsAwaitedQuietly(t *testing.T) {
	t.Parallel()
	var (
		web       = rig.Deployment("web", 1)
		secret    = rig.Secret("login", "token", "late")
		login     = rig.Authentication("login", bearerFrom("login"))
		fromPlain = rig.Authentication("login", "{configMapTargetRef: [{parameter: bearerToken, name: login, key: token}]}")
	)
	for name, c := range map[string]struct {
		early         []string
		late, message string
	}{
		"Secret":         {[]string{web, login}, secret, `Secret "login" does not exist`},
		"key":            {[]string{web, login, rig.Secret("login", "other", "early")}, secret, `has no key "token"`},
		"ConfigMap":      {[]string{web, fromPlain}, rig.ConfigMap("login", "token", "late"), `ConfigMap "login" does not exist`},
		"authentication": {[]string{web, secret}, login, `TriggerAuthentication "login" does not exist`},
		"target":         {[]string{login, secret}, web, `Deployment "web" does not exist`},
	} {
		t.Run(name, func(t *testing.T) {
			ns := begin(t)
			// The first trigger alone would be enough for an HPA.
			triggers := rig.NewBackend(t, rig.Answer{Value: "1"}).Trigger(rig.NeverLate) + "," +
				rig.Using(rig.NewBackend(t, rig.Answer{Value: "1", Token: "late"}).Trigger("authModes: bearer", rig.NeverLate), "login")
			ns.Apply(c.early...)
			assert.Empty(t, ns.Apply(rig.ScaledObject("web", triggers)))
			awaitWaiting(t, ns, "web", c.message)
			assert.False(t, ns.Has("keda-hpa-web", &autoscalingv2.HorizontalPodAutoscaler{}), "an HPA would warn")
			assert.Empty(t, ns.Events(corev1.EventTypeWarning))

			ns.Apply(c.late)
			arrived := time.Now()
			ns.AwaitCondition("web", "Ready=True")
			t.Logf("Ready %s after the arrival", time.Since(arrived).Round(time.Millisecond))
			ns.HPA("keda-hpa-web")
			awaitReadyEvent(t, ns, "web")
			assert.Empty(t, weirsWarnings(ns))
			for _, line := range ns.Logs() {
				assert.NotRegexp(t, `^[EW]\d{4} `, line)
			}
		})
	}
}

func TestGracePeriodEndsInOneWarning(t *testing.T) {
	ns := begin(t)
	trigger := rig.Using(rig.NewBackend(t, rig.Answer{Value: "1"}).Trigger("authModes: bearer", rig.NeverLate), "login")
	ns.Apply(rig.Authentication("login", bearerFrom("login")), rig.Deployment("web", 1),
		withGrace(rig.ScaledObject("web", trigger), "2s"), withGrace(rig.ExternalMetric("backlog", trigger), "2s"), rig.ExternalMetric("patient", trigger))
	names := []string{"backlog", "web"}
	for _, name := range names {
		ns.AwaitCondition(name, "Ready=False/ReferenceMissing")
	}
	awaitWaiting(t, ns, "patient", `Secret "login"`)

	// Each step has Weir look at the objects again.
	ns.Apply(rig.Secret("login", "other", "early"))
	for _, name := range names {
		rig.Await(t, func(context.Context) error {
			return rig.Equal("whether the key is named", strings.Contains(ns.AwaitCondition(name, "Ready=False/ReferenceMissing").Message, "has no key"), true)
		})
	}
	ns.Apply(rig.Secret("login", "token", "late"))
	for _, name := range names {
		awaitReadyEvent(t, ns, name)
	}

	var warned []string
	for _, event := range weirsWarnings(ns) {
		warned = append(warned, fmt.Sprint(event.InvolvedObject.Name, " ", event.Reason, " ", event.Count))
	}
	assert.ElementsMatch(t, []string{"backlog ReferenceMissing 1", "web ReferenceMissing 1"}, warned)
}

func TestChangedSecretIsUsedAndTheOldClientClosed(t *testing.T) {
	ns := begin(t)
	backend := rig.NewBackend(t, rig.Answer{Value: "1"})
	var open sync.Map // a client's address to the token and certificate that it showed
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		open.Store(r.RemoteAddr, r.Header.Get("Authorization")+" "+r.TLS.PeerCertificates[0].DNSNames[0])
		backend.ServeHTTP(w, r)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			open.Delete(conn.RemoteAddr().String())
		}
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	backend.URL = server.URL

	awaitConnections := func(name string, want bool) {
		rig.Await(t, func(context.Context) error {
			found := false
			for _, shown := range open.Range {
				found = found || shown == "Bearer "+name+" "+name
			}
			return rig.Equal("whether "+name+" is connected", found, want)
		})
	}
	secretOf := func(name string) string {
		certificate, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
		require.NoError(t, err)
		return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {token: %s, cert: %q, key: %q}}", name, certificate, key)
	}
	ns.Apply(secretOf("old"), rig.Authentication("login", `{secretTargetRef: [{parameter: bearerToken, name: login, key: token},
		{parameter: cert, name: login, key: cert}, {parameter: key, name: login, key: key}]}`),
		rig.ExternalMetric("backlog", rig.Using(backend.Trigger("authModes: 'bearer,tls', unsafeSsl: true"), "login")))
	ns.AwaitValue("backlog", "", "1")
	awaitConnections("old", true)

	ns.Apply(secretOf("new"))
	changed := time.Now()
	awaitConnections("new", true)
	t.Logf("in use %s after the change", time.Since(changed).Round(time.Millisecond))
	awaitConnections("old", false)
	assert.Less(t, time.Since(changed), 80*time.Second, "after 90 s an idle connection closes by itself")
}

func TestObjectThatLosesItsSecretKeepsItsHPA(t *testing.T) {
	ns := begin(t)
	backend := rig.NewBackend(t, rig.Answer{Value: "3", Token: "first"})
	ns.Apply(rig.Secret("login", "token", "first"), rig.Authentication("login", bearerFrom("login")), rig.Deployment("web", 1),
		rig.ScaledObject("web", rig.Using(backend.Trigger("authModes: bearer"), "login"), "cooldownPeriod: 0"))
	ns.AwaitReplicas("web", 3)
	before := ns.HPA("keda-hpa-web")

	ns.Delete("login", &corev1.Secret{})
	awaitWaiting(t, ns, "web", `Secret "login" does not exist`)
	ns.AwaitCondition("web", "HPAActive=False")
	after := ns.HPA("keda-hpa-web")
	assert.Equal(t, before.UID, after.UID)
	assert.Equal(t, before.Spec, after.Spec)
	assert.Equal(t, 3, ns.Replicas("web"))

	backend.Set(rig.Answer{Value: "4", Token: "second"})
	ns.Apply(rig.Secret("login", "token", "second"))
	ns.AwaitReplicas("web", 4)
}

// audited returns Weir's reads of Secrets and ConfigMaps, in all tests so far.
func audited(t *testing.T) (events []auditv1.Event) {
	text, err := os.ReadFile(auditLog)
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if strings.HasSuffix(line, "\n") { // the last one may be half written
			var event auditv1.Event
			require.NoError(t, json.Unmarshal([]byte(line), &event))
			events = append(events, event)
		}
	}
	return events
}

func TestOnlyReferencedSecretsAreWatched(t *testing.T) {
	ns := begin(t)
	awaitWatches := func(want ...string) {
		t.Helper()
		rig.Await(t, func(context.Context) error {
			open := map[types.UID]string{}
			for _, event := range audited(t) {
				if event.Stage == auditv1.StageResponseStarted && event.ObjectRef.Namespace == ns.Name {
					open[event.AuditID] = event.ObjectRef.Name
				} else {
					delete(open, event.AuditID)
				}
			}
			return rig.Equal("what is watched", fmt.Sprint(slices.Sorted(maps.Values(open))), fmt.Sprint(want))
		})
	}
	trigger := rig.Using(rig.NewBackend(t, rig.Answer{Value: "1"}).Trigger("authModes: bearer"), "login")
	ns.Apply(rig.Secret("first", "token", "first"), rig.Secret("second", "token", "second"), rig.Secret("unrelated", "token", "unrelated"),
		rig.Authentication("login", bearerFrom("first")), rig.Authentication("unused", bearerFrom("unrelated")),
		rig.Deployment("web", 1), rig.ScaledObject("web", trigger+","+trigger))
	awaitWatches("first", "first") // one for each replica

	ns.Apply(rig.Authentication("login", bearerFrom("second")))
	awaitWatches("second", "second")
	ns.Delete("web", &keda.ScaledObject{})
	awaitWatches()

	for _, event := range audited(t) {
		assert.NotContains(t, []string{"", "unrelated"}, event.ObjectRef.Name, event.RequestURI)
	}
}
