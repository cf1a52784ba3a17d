package main

import (
	"bytes"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/weir-project/weir/test/cluster"
	"github.com/weir-project/weir/test/rig"
)

const mebibyte = 1 << 20

// settling lets the first polls and the HPA's first period pass.
const settling = 40 * time.Second

// exposition is a scrape of Prometheus metrics.
type exposition map[string]*dto.MetricFamily

func parse(text io.Reader) exposition {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return must(parser.TextToMetricFamilies(text))
}

func scrape(pod *cluster.Pod) exposition {
	response, err := http.Get("http://" + pod.MetricsAddress() + "/metrics")
	check(err)
	defer response.Body.Close()
	return parse(response.Body)
}

func (e exposition) value(family string) float64 {
	metric := e[family].Metric[0]
	return metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
}

// memory is what a replica holds of the machine's, without its program's pages, in MiB.
func (e exposition) memory() float64 {
	return (e.value("go_memstats_sys_bytes") - e.value("go_memstats_heap_released_bytes")) / mebibyte
}

// heap is what was in use at the last collection, in MiB.
func (e exposition) heap() float64 { return e.value("go_gc_heap_live_bytes") / mebibyte }

type usage struct {
	// memory and heap are those of the larger replica.
	memory, heap float64
	// cpu is in seconds a minute, of all replicas.
	cpu float64
}

// usageOver watches the replicas for a while.
func (s *site) usageOver(period time.Duration) (u usage) {
	for _, pod := range s.Pods() {
		u.cpu -= scrape(pod).value("process_cpu_seconds_total")
	}
	began := time.Now()
	time.Sleep(period)
	for _, pod := range s.Pods() {
		e := scrape(pod)
		u.memory, u.heap, u.cpu = max(u.memory, e.memory()), max(u.heap, e.heap()), u.cpu+e.value("process_cpu_seconds_total")
	}
	u.cpu /= time.Since(began).Minutes()
	return u
}

// reads is how one reader fared with a namespace's first metrics, through the kube-apiserver.
type reads struct {
	// p50 and p99 are in milliseconds, as is constant: the median for the discovery document, which is read in between.
	p50, p99, constant float64
	// oldest is the greatest age of a value, which is stamped in whole seconds.
	oldest time.Duration
	failed int
}

func (s *site) read(namespace string, metrics int, period time.Duration) (r reads) {
	var times, constants []float64
	for began := time.Now(); time.Since(began) < period; {
		sent := time.Now()
		if item, err := s.Read(background, metricPath(namespace, len(times)%metrics)); err != nil {
			r.failed++
		} else {
			r.oldest = max(r.oldest, time.Since(item.Timestamp.Time))
		}
		times = append(times, millisecondsSince(sent))

		sent = time.Now()
		must(s.Raw(background, rig.API))
		constants = append(constants, millisecondsSince(sent))
	}
	slices.Sort(times)
	slices.Sort(constants)
	r.p50, r.p99, r.constant = times[len(times)/2], times[len(times)*99/100], constants[len(times)/2]
	return r
}

func millisecondsSince(t time.Time) float64 { return time.Since(t).Seconds() * 1000 }

// tally is a count of writes for each resource.
type tally map[string]float64

func (t tally) since(before tally) tally {
	added := tally{}
	for resource, count := range t {
		added[resource] = count - before[resource]
	}
	return added
}

func (t tally) total() (sum float64) {
	for _, count := range t {
		sum += count
	}
	return sum
}

// writes counts the kube-apiserver's writes, anyone's, to each resource that Weir writes for a ScaledObject.
// Those that lost a race are counted apart.
func (s *site) writes() tally {
	counts := tally{}
	for _, metric := range parse(bytes.NewReader(must(s.Raw(background, "/metrics"))))["apiserver_request_total"].Metric {
		labels := map[string]string{}
		for _, label := range metric.Label {
			labels[label.GetName()] = label.GetValue()
		}
		written := slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, labels["verb"])
		resource := path.Join(labels["resource"], labels["subresource"])
		ours := slices.Contains([]string{"scaledobjects", "scaledobjects/status", "horizontalpodautoscalers", "deployments/scale", "events"}, resource)
		if written && ours {
			if labels["code"] == strconv.Itoa(http.StatusConflict) {
				resource = "conflicts"
			}
			counts[resource] += metric.GetCounter().GetValue()
		}
	}
	return counts
}
