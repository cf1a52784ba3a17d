// Package externalmetric keeps each ExternalMetric ready to be served, and its status true.
package externalmetric

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	weir "github.com/weir-project/weir/pkg/apis/weir/v1alpha1"
	"github.com/weir-project/weir/pkg/internal/controller/loop"
	"github.com/weir-project/weir/pkg/internal/controller/report"
	"github.com/weir-project/weir/pkg/internal/metrics"
	"github.com/weir-project/weir/pkg/internal/rules"
	"github.com/weir-project/weir/pkg/scaler"
)

// Controller reconciles ExternalMetrics.
type Controller struct {
	Client   client.Client
	Catalog  *metrics.Catalog
	Role     *loop.Role
	Reporter *report.Reporter

	turns loop.Turns
}

// AddTo registers the controller with a manager.
func (c *Controller) AddTo(m manager.Manager) error {
	return builder.ControllerManagedBy(m).
		For(&weir.ExternalMetric{}, builder.WithPredicates(loop.UserChanges())).
		WatchesRawSource(loop.OnMetrics(c.Catalog, metrics.ExternalMetric)).
		WatchesRawSource(loop.OnStanding(c.Role, c.Client, &weir.ExternalMetricList{})).
		WithOptions(loop.Options()).
		Complete(c)
}

// Reconcile implements reconcile.Reconciler.
func (c *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	stored := &weir.ExternalMetric{}
	if err := c.Client.Get(ctx, request.NamespacedName, stored); apierrors.IsNotFound(err) {
		c.Catalog.Forget(metrics.Owner{Kind: metrics.ExternalMetric, NamespacedName: request.NamespacedName})
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	entry := c.Catalog.Sync(ctx, stored)
	standing := c.Role.Get()
	if !standing.Leads() {
		return reconcile.Result{}, nil
	}
	c.turns.Await(standing, stored, stored.Status.Conditions, metrics.DefaultPollingInterval, c.Catalog.Len())

	metric := stored.DeepCopy()
	conditions := report.Conditions{List: &metric.Status.Conditions, Generation: metric.Generation}
	before := conditions.Get(report.Ready)
	conditions.SetRegistered(standing.Unregistered)
	again := c.assess(metric, entry, conditions)
	after := conditions.Get(report.Ready)
	metric.Status.ObservedGeneration = after.ObservedGeneration

	if err := c.Reporter.Write(ctx, stored, metric); err != nil {
		return loop.Finish(0, err)
	}
	c.Reporter.Announce(string(metrics.ExternalMetric), metric, before, after, "")
	return loop.Finish(again, nil)
}

// assess sets the conditions, and returns when to look again.
func (c *Controller) assess(metric *weir.ExternalMetric, entry *metrics.Entry, conditions report.Conditions) time.Duration {
	if findings := rules.ExternalMetricName(metric); findings.Err() != nil {
		conditions.Set(report.Ready, metav1.ConditionFalse, string(scaler.Invalid), findings.Err().Error())
		return 0
	}
	if entry.Pending() != nil {
		conditions.Remove(report.Readings)
		return c.Reporter.Await(conditions, metric, entry)
	}

	values, again := entry.Poll(metrics.DefaultPollingInterval)
	summary := report.Summarize(entry, values)
	conditions.SetReadings(summary)
	switch {
	case len(summary.Errs) > 0:
		conditions.Set(report.Ready, metav1.ConditionFalse, string(scaler.KindOf(summary.Errs[0])), summary.Failures())
	case !summary.Unread:
		conditions.Set(report.Ready, metav1.ConditionTrue, "MetricAvailable", "The metric can be read")
	}
	return again
}
