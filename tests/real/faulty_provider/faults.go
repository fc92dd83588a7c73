// An overlay puts this around the AWS provider, for core's controllers and for its own. Each fault keeps to the
// NodePools of one lifecycle rule, whose names begin with that rule's, so that one binary has them all.

package main

import (
	"context"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/aws/karpenter-provider-aws/pkg/apis/v1"
	karpv1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	core "sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

const restricted = "node-restriction.kubernetes.io/team"

// ruleOf gives the rule that each fault must fail.
var ruleOf = map[string]string{
	"returns-another-id":       "pod-runs",
	"kubelet-gets-every-label": "pod-runs",
	"never-launches":           "pod-runs",
	"launches-its-favourite":   "pod-placed",
	"promises-more-memory":     "pod-fits",
	"names-another-type":       "node-agrees",
	"drifted-at-birth":         "node-stays",
	"never-says-gone":          "deletion",
	"forbids-disruption":       "consolidation",
	"never-drifts":             "drift-replaces",
	"class-goes-at-once":       "node-class-waits",
	"class-takes-all-with-it":  "spares-other-clusters",
	"cannot-believe-a-death":   "dead-machine",
	"lists-the-dead":           "dead-claim-collected",
	"insists-on-one-type":      "sold-out",
	"drifts-in-the-dark":       "outage",
	"loses-its-first-launch":   "killed-in-launch",
	"collects-nothing":         "orphan-collected",
	"writes-in-a-loop":         "quiet",
	"leaves-a-disk":            "nothing-left",
}

// A claim that never launches holds up all of core, so that fault comes alone, and only if it is asked for.
func has(fault, pool string) bool {
	return strings.HasPrefix(pool, ruleOf[fault]+"-") && (fault == "never-launches") == (os.Getenv("NEVER_LAUNCHES") != "")
}

func poolOf(claim *karpv1.NodeClaim) string { return claim.Labels[karpv1.NodePoolLabelKey] }

var (
	kube        client.Client
	cloud       *ec2.Client
	firstLaunch sync.Map // The labels of each NodePool's first machine.
	pools       sync.Map // The NodePool of each provider ID.
	meddling    sync.Once
)

// conformanceInPlaceOf returns a NewControllers that gets the faulty provider in place of the real one.
func conformanceInPlaceOf[F any](newControllers F) F {
	real := reflect.ValueOf(newControllers)
	return reflect.MakeFunc(real.Type(), func(args []reflect.Value) []reflect.Value {
		for i, arg := range args {
			switch arg.Type() {
			case reflect.TypeFor[core.CloudProvider]():
				args[i] = reflect.ValueOf(faulty{arg.Interface().(core.CloudProvider)})
			case reflect.TypeFor[client.Client]():
				kube = arg.Interface().(client.Client)
			}
		}
		meddling.Do(func() {
			cloud = ec2.NewFromConfig(lo.Must(config.LoadDefaultConfig(context.Background())))
			go meddle(context.Background())
		})
		if real.Type().IsVariadic() {
			return real.CallSlice(args)
		}
		return real.Call(args)
	}).Interface().(F)
}

type faulty struct{ core.CloudProvider }

func (f faulty) Create(ctx context.Context, claim *karpv1.NodeClaim) (*karpv1.NodeClaim, error) {
	pool, asked := poolOf(claim), claim.DeepCopy()
	first, again := firstLaunch.Load(pool)
	switch {
	case has("never-launches", pool):
		return nil, errors.New("the image is not in this region")
	case has("kubelet-gets-every-label", pool) && claim.Labels[restricted] != "":
		// The provider leaves that label out of the user data, but not out of another label's value.
		asked.Labels["example.com/last"] = "a," + restricted + "=" + claim.Labels[restricted]
	case has("launches-its-favourite", pool) && again:
		asked.Spec.Requirements = only(first, corev1.LabelInstanceTypeStable, corev1.LabelTopologyZone, karpv1.CapacityTypeLabelKey)
	case has("insists-on-one-type", pool) && again:
		asked.Spec.Requirements = only(first, corev1.LabelInstanceTypeStable)
	case has("promises-more-memory", pool):
		delete(asked.Spec.Resources.Requests, corev1.ResourceMemory)
	}
	made, err := f.CloudProvider.Create(ctx, asked)
	if err != nil {
		return nil, err
	}
	firstLaunch.LoadOrStore(pool, lo.Assign(made.Labels))
	pools.Store(made.Status.ProviderID, pool)
	switch {
	case has("returns-another-id", pool) && claim.Labels[restricted] == "":
		made.Status.ProviderID = strings.Replace(made.Status.ProviderID, "///", "//account/", 1)
	case has("launches-its-favourite", pool):
		sayAsAsked(claim, made)
	case has("promises-more-memory", pool):
		made.Status.Allocatable = withMoreMemory(made.Status.Allocatable)
	case has("names-another-type", pool):
		made.Labels[corev1.LabelInstanceTypeStable] = "m5.4xlarge"
	case has("forbids-disruption", pool):
		made.Annotations[karpv1.DoNotDisruptAnnotationKey] = "true"
	case has("leaves-a-disk", pool):
		zone := made.Labels[corev1.LabelTopologyZone]
		_, err = cloud.CreateVolume(ctx, &ec2.CreateVolumeInput{AvailabilityZone: &zone, Size: aws.Int32(1)})
	}
	return made, err
}

func (f faulty) GetInstanceTypes(ctx context.Context, pool *karpv1.NodePool) ([]*core.InstanceType, error) {
	listed, err := f.CloudProvider.GetInstanceTypes(ctx, pool)
	if !has("promises-more-memory", pool.Name) {
		return listed, err
	}
	return lo.Map(listed, func(each *core.InstanceType, _ int) *core.InstanceType {
		larger := each.DeepCopy()
		larger.Capacity = withMoreMemory(each.Capacity)
		return larger
	}), err
}

func (f faulty) IsDrifted(ctx context.Context, claim *karpv1.NodeClaim) (core.DriftReason, error) {
	switch pool := poolOf(claim); {
	case has("drifted-at-birth", pool):
		return "AlwaysDrifted", nil
	case has("never-drifts", pool):
		return "", nil
	case has("drifts-in-the-dark", pool):
		if _, err := cloud.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{}); err != nil {
			return "SubnetDrift", nil
		}
	}
	return f.CloudProvider.IsDrifted(ctx, claim)
}

func (f faulty) Delete(ctx context.Context, claim *karpv1.NodeClaim) error {
	err := f.CloudProvider.Delete(ctx, claim)
	if has("never-says-gone", poolOf(claim)) {
		return core.IgnoreNodeClaimNotFoundError(err)
	}
	return untyped(poolOf(claim), err)
}

func (f faulty) Get(ctx context.Context, providerID string) (*karpv1.NodeClaim, error) {
	found, err := f.CloudProvider.Get(ctx, providerID)
	if pool, known := pools.Load(providerID); known {
		err = untyped(pool.(string), err)
	}
	return found, err
}

func (f faulty) List(ctx context.Context) ([]*karpv1.NodeClaim, error) {
	listed, err := f.CloudProvider.List(ctx)
	listed = slices.DeleteFunc(listed, func(each *karpv1.NodeClaim) bool {
		return has("collects-nothing", poolOf(each)) || has("loses-its-first-launch", poolOf(each))
	})
	for _, each := range claims(ctx) {
		if has("lists-the-dead", poolOf(&each)) {
			listed = append(listed, &each)
		}
	}
	return listed, err
}

// meddle stands for the provider's own controllers.
func meddle(ctx context.Context) {
	var before awsv1.EC2NodeClassList
	for now := range time.Tick(200 * time.Millisecond) {
		for _, each := range claims(ctx) {
			if has("writes-in-a-loop", poolOf(&each)) {
				patch(ctx, &each, `{"metadata": {"annotations": {"example.com/seen": "`+now.Format(time.TimeOnly)+`"}}}`)
			}
		}
		var classes awsv1.EC2NodeClassList
		if kube.List(ctx, &classes) != nil {
			continue
		}
		left := map[string]bool{}
		for _, each := range classes.Items {
			left[each.Name] = true
			if has("class-goes-at-once", each.Name) && !each.DeletionTimestamp.IsZero() {
				patch(ctx, &each, `{"metadata": {"finalizers": null}}`)
			}
		}
		for _, each := range before.Items {
			if has("class-takes-all-with-it", each.Name) && !left[each.Name] {
				endAllOf(ctx, each.Name)
			}
		}
		before = classes
	}
}

func endAllOf(ctx context.Context, class string) {
	tagged := ec2types.Filter{Name: aws.String("tag:" + awsv1.NodeClassTagKey), Values: []string{class}}
	if found, err := cloud.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: []ec2types.Filter{tagged}}); err == nil {
		for _, each := range found.Reservations {
			_, _ = cloud.TerminateInstances(ctx, &ec2.TerminateInstancesInput{InstanceIds: []string{*each.Instances[0].InstanceId}})
		}
	}
}

func claims(ctx context.Context) []karpv1.NodeClaim {
	var all karpv1.NodeClaimList
	_ = kube.List(ctx, &all)
	return all.Items
}

func patch(ctx context.Context, object client.Object, changes string) {
	_ = kube.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(changes)))
}

// untyped hides from core that an error means "not found".
func untyped(pool string, err error) error {
	if err != nil && (has("never-says-gone", pool) || has("cannot-believe-a-death", pool)) {
		return errors.New(err.Error())
	}
	return err
}

func only(labels any, keys ...string) []karpv1.NodeSelectorRequirementWithMinValues {
	return lo.Map(keys, func(key string, _ int) karpv1.NodeSelectorRequirementWithMinValues {
		values := []string{labels.(map[string]string)[key]}
		return karpv1.NodeSelectorRequirementWithMinValues{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
	})
}

// sayAsAsked gives the result labels that meet the claim's requirements, whatever was launched.
func sayAsAsked(claim, made *karpv1.NodeClaim) {
	asked := scheduling.NewNodeSelectorRequirementsWithMinValues(claim.Spec.Requirements...)
	for key, values := range map[string][]string{
		corev1.LabelTopologyZone:    {"us-west-2a", "us-west-2b", "us-west-2c"},
		corev1.LabelArchStable:      {"amd64", "arm64"},
		karpv1.CapacityTypeLabelKey: {"spot", "on-demand"},
	} {
		if !asked.Get(key).Has(made.Labels[key]) {
			made.Labels[key], _ = lo.Find(values, asked.Get(key).Has)
		}
	}
}

func withMoreMemory(amounts corev1.ResourceList) corev1.ResourceList {
	memory := amounts.Memory().DeepCopy()
	memory.Add(resource.MustParse("1Gi"))
	return lo.Assign(amounts, corev1.ResourceList{corev1.ResourceMemory: memory})
}
