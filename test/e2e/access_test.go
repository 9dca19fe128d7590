//go:build e2e

package e2e

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/gateway"
	"dagjob.dev/dagjob/internal/ui"
)

// requestTimeout ends the proxy's wait for a pod that has just gone.
const requestTimeout = 10 * time.Second

// token is that of a new service account, which has one of Kubernetes' own roles in the sandbox.
func (e *env) token(role string) string {
	e.Helper()
	e.kubectl("create", "serviceaccount", role)
	e.kubectl("create", "rolebinding", role, "--clusterrole", role, "--serviceaccount", e.box.Namespace+":"+role)
	return strings.TrimSpace(e.kubectl("create", "token", role))
}

// request reaches the UI through the API server's proxy.
func (e *env) request(method, path, token string, headers ...string) (int, string) {
	e.Helper()
	proxy := fmt.Sprintf("%s/api/v1/namespaces/%s/services/%s/proxy", cluster.Config.Host, operatorNamespace, v1alpha1.UIProxyName)
	request, err := http.NewRequestWithContext(e.ctx, method, proxy+path, nil)
	e.check(err)
	if token != "" {
		request.Header.Set(ui.TokenHeader, token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	transport, err := rest.TransportFor(cluster.Config)
	e.check(err)
	response, err := (&http.Client{Transport: transport, Timeout: requestTimeout}).Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	e.check(err)
	return response.StatusCode, string(body)
}

func (j *job) api(path string) string { return "/api/v1/applications/" + string(j.UID) + path }

// list reads an array from the REST API.
func list[T any](j *job, path, token string) (items []T) {
	j.e.Helper()
	code, body := j.e.request("GET", j.api(path), token)
	if code != http.StatusOK {
		j.e.Fatalf("GET %s: %d %s", path, code, body)
	}
	j.e.check(json.Unmarshal([]byte(body), &items))
	return items
}

// stageCounts sums up what the REST API says of a DAGJob's stages.
func (j *job) stageCounts(token string) string {
	j.e.Helper()
	stages := list[struct {
		Status                                     string
		NumTasks, NumCompleteTasks, NumFailedTasks int
	}](j, "/stages", token)
	if len(stages) == 0 || stages[0].NumTasks == 0 {
		j.e.Errorf("the API shows no tasks: %+v", stages)
	}
	return fmt.Sprintf("%+v", stages)
}

func TestEveryUIRouteChecksItsToken(t *testing.T) {
	e := parallel(t)
	editor, viewer := e.token("edit"), e.token("view")
	foreign := newEnv(t, corev1.ReadWriteMany).token("admin")
	e.hold("work", 0)
	j := e.submit("private-affair", countSpec)
	j.awaitHeld("work", 1)
	expect := func(who, method, path, token string, want int, headers ...string) {
		if code, body := e.request(method, path, token, headers...); code != want {
			t.Errorf("%s %s with %s: %d, want %d: %.200s", method, path, who, code, want, body)
		}
	}

	for _, route := range ui.Routes() {
		path := route.Example(string(j.UID))
		expect("no token", route.Method, path, "", http.StatusUnauthorized)
		expect("a junk token", route.Method, path, "junk", http.StatusUnauthorized)
		if route.Namespaced() {
			expect("a foreign token", route.Method, path, foreign, http.StatusForbidden)
		} else if _, body := e.request(route.Method, path, foreign); strings.Contains(body, j.Name) {
			t.Errorf("%s shows the DAGJob to another namespace", path)
		}
	}

	_, applications := e.request("GET", "/api/v1/applications", viewer)
	e.contains("the viewer's list", applications, j.Name)
	expect("a viewer's token", "GET", ui.PagePath(string(j.UID)), viewer, http.StatusOK)
	kill := j.api("/jobs/0/kill")
	expect("a viewer's token", "POST", kill, viewer, http.StatusForbidden)
	expect("a foreign origin", "POST", kill, editor, http.StatusForbidden, "Origin: https://elsewhere.test")
	expect("an editor's token", "POST", kill, editor, http.StatusAccepted)
	j.await("the kill to end it", func() bool { return j.Status.Phase.Terminal() && j.Status.Phase != v1alpha1.PhaseSucceeded })
}

func TestAnExecutorIsRefusedByAnotherDAGJob(t *testing.T) {
	e := parallel(t)
	e.run("", "go", "build", "-tags", "e2e", "-o", e.path("probe"), "./test/e2e/probe")
	e.hold("reduce", 0)
	e.hold("work", 0)
	owner, stranger := e.submit("owner", shuffleSpec), e.submit("stranger", countSpec)
	ownerPod, strangerPod := owner.awaitHeld("reduce", 1)[0].pod, stranger.awaitHeld("work", 1)[0].pod
	probe := func(pod string, args ...string) string {
		return e.kubectl(append([]string{"exec", pod, "-c", v1alpha1.ExecutorContainer, "--", "/data/probe"}, args...)...)
	}

	var secret corev1.Secret
	e.check(cluster.Get(e.ctx, client.ObjectKey{Namespace: operatorNamespace, Name: "dagjob-identity"}, &secret))
	identity, err := gateway.NewIdentity(secret.Data["seed.v1"])
	e.check(err)
	secretOf := func(j *job) string { return hex.EncodeToString(identity.BlockSecret(string(j.UID))) }
	var address string
	for _, executor := range list[struct{ ID, HostPort string }](owner, "/executors", e.token("view")) {
		if executor.ID == "1" {
			address = executor.HostPort
		}
	}

	// The owner's turns show that the probe would get in if it were let.
	e.contains("the owner's fetch", probe(ownerPod, "fetch", secretOf(owner), address), "answered")
	e.contains("the stranger's fetch", probe(strangerPod, "fetch", secretOf(stranger), address), "refused", "remote error: tls")
	e.contains("the stranger's greeting", probe(strangerPod, "greet", string(owner.UID)), "refused")
	e.contains("the owner's greeting", probe(ownerPod, "greet", string(owner.UID)), "admitted")

	e.release("reduce")
	e.release("work")
	owner.givesShuffleResult()
	stranger.counts(100)
}
