//go:build system

// Package kubernetes_test checks the manifests as far as is possible without a cluster:
// they decode strictly into the API's own types, and what one names another provides.
package kubernetes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/yaml"
)

func TestDecodingRefusesAMisspeltField(t *testing.T) {
	_, err := decode("apiVersion: apps/v1\nkind: Deployment\nspec:\n  Replicas: 2\n")
	if !runtime.IsStrictDecodingError(err) {
		t.Fatalf("got %v, want a strict decoding error", err)
	}
}

func TestKustomizationListsEveryManifest(t *testing.T) {
	files, err := filepath.Glob("*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	listed := slices.Concat(readKustomization(t).Resources, []string{"kustomization.yaml"})
	if slices.Sort(listed); !slices.Equal(listed, files) {
		t.Errorf("listed %v, found %v", listed, files)
	}
}

func TestPodsAreConfinedAndConfigured(t *testing.T) {
	pods := map[string]corev1.PodSpec{"govern migrate": find[*batchv1.Job](t, "govern-migrate").Spec.Template.Spec}
	for _, program := range []string{"api", "worker"} {
		pods[program] = find[*appsv1.Deployment](t, "govern-"+program).Spec.Template.Spec
	}
	for command, pod := range pods {
		t.Run(command, func(t *testing.T) {
			c := pod.Containers[0]
			if got := strings.Join(c.Command, " "); got != command {
				t.Errorf("runs %q", got)
			}
			if want := readKustomization(t).Images[0].Name; c.Image != want {
				t.Errorf("image %q is not the %q that the kustomization replaces", c.Image, want)
			}
			find[*corev1.ConfigMap](t, c.EnvFrom[0].ConfigMapRef.Name)
			if !*pod.SecurityContext.RunAsNonRoot || !*c.SecurityContext.ReadOnlyRootFilesystem || *c.SecurityContext.AllowPrivilegeEscalation {
				t.Error("may run as root, write to its image or gain privileges")
			}
			requests := c.Resources.Requests
			if requests.Cpu().IsZero() || requests.Memory().IsZero() || c.Resources.Limits.Memory().Cmp(*requests.Memory()) < 0 {
				t.Errorf("wants requests, and a memory limit at or above its request; has %v", c.Resources)
			}
		})
	}
}

func TestDeploymentsCanBeProbedAndStopped(t *testing.T) {
	settings := find[*corev1.ConfigMap](t, "govern").Data
	deliveryTimeout, err := time.ParseDuration(settings["GOVERN_DELIVERY_TIMEOUT"])
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"govern-api", "govern-worker"} {
		t.Run(name, func(t *testing.T) {
			pod := find[*appsv1.Deployment](t, name).Spec.Template.Spec
			c := pod.Containers[0]
			for path, probe := range map[string]*corev1.Probe{"/healthz": c.LivenessProbe, "/readyz": c.ReadinessProbe} {
				got, want := address(t, c, probe.HTTPGet.Port.StrVal)+probe.HTTPGet.Path, settings["GOVERN_METRICS_ADDR"]+path
				if got != want {
					t.Errorf("probes %s, want %s", got, want)
				}
			}
			stop := deliveryTimeout + 15*time.Second
			if c.Lifecycle != nil {
				stop += time.Duration(c.Lifecycle.PreStop.Sleep.Seconds) * time.Second
			}
			if grace := time.Duration(*pod.TerminationGracePeriodSeconds) * time.Second; grace <= stop {
				t.Errorf("is killed after %s, but may need %s to stop", grace, stop)
			}
		})
	}
}

func TestServiceReachesTheAPI(t *testing.T) {
	api := find[*appsv1.Deployment](t, "govern-api").Spec.Template.Spec.Containers[0]
	got := address(t, api, find[*corev1.Service](t, "govern-api").Spec.Ports[0].TargetPort.StrVal)
	if want := find[*corev1.ConfigMap](t, "govern").Data["GOVERN_API_ADDR"]; got != want {
		t.Errorf("sends to %s, but the API listens on %s", got, want)
	}
}

func TestSelectorsMatchOnlyTheirOwnPods(t *testing.T) {
	pods := map[string]labels.Set{"govern-migrate": find[*batchv1.Job](t, "govern-migrate").Spec.Template.Labels}
	selectors := map[string][]*metav1.LabelSelector{
		"govern-api": {{MatchLabels: find[*corev1.Service](t, "govern-api").Spec.Selector}},
	}
	for _, name := range []string{"govern-api", "govern-worker"} {
		deployment := find[*appsv1.Deployment](t, name).Spec
		pods[name] = deployment.Template.Labels
		selectors[name] = append(selectors[name],
			deployment.Selector,
			deployment.Template.Spec.TopologySpreadConstraints[0].LabelSelector,
			find[*policyv1.PodDisruptionBudget](t, name).Spec.Selector)
	}
	for owner := range selectors {
		for _, written := range selectors[owner] {
			selector, err := metav1.LabelSelectorAsSelector(written)
			if err != nil {
				t.Fatal(err)
			}
			for name, pod := range pods {
				if got := selector.Matches(pod); got != (name == owner) {
					t.Errorf("%s's selector %q matches the pods of %s: %t", owner, selector, name, got)
				}
			}
		}
	}
}

// address gives a container's named port in the form that Govern's settings use.
func address(t *testing.T, c corev1.Container, port string) string {
	t.Helper()
	i := slices.IndexFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == port })
	if i < 0 {
		t.Fatalf("%s has no port named %q", c.Name, port)
	}
	return fmt.Sprintf(":%d", c.Ports[i].ContainerPort)
}

// find decodes every manifest, and returns the object of type T with that name.
func find[T metav1.Object](t *testing.T, name string) (found T) {
	t.Helper()
	matches := 0
	for _, file := range readKustomization(t).Resources {
		for document := range strings.SplitSeq(read(t, file), "\n---\n") {
			object, err := decode(document)
			if err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			if typed, ok := object.(T); ok && typed.GetName() == name {
				found = typed
				matches++
			}
		}
	}
	if matches != 1 {
		t.Fatalf("%d objects of type %T are named %s, want one", matches, found, name)
	}
	return found
}

func decode(document string) (runtime.Object, error) {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, policyv1.AddToScheme)
	if err := groups.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return runtime.Decode(serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer(), []byte(document))
}

type kustomization struct {
	metav1.TypeMeta
	Resources []string
	Images    []struct{ Name, NewName, NewTag string }
}

func readKustomization(t *testing.T) kustomization {
	t.Helper()
	var k kustomization
	if err := yaml.UnmarshalStrict([]byte(read(t, "kustomization.yaml")), &k); err != nil {
		t.Fatal(err)
	}
	return k
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
