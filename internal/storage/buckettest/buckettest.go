// Package buckettest runs a server of each cloud's protocol on loopback, for integration tests.
package buckettest

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"dagjob.dev/dagjob/internal/storage/s3test"
)

const (
	// startTimeout allows for a busy machine.
	startTimeout = 3 * time.Minute
	startPoll    = 50 * time.Millisecond
)

// Each runs a test against an empty bucket of each cloud. The process's environment leads to that server.
func Each(t *testing.T, test func(t *testing.T, bucket string)) {
	t.Run("s3", func(t *testing.T) { test(t, s3test.Start(t).URL) })
	t.Run("gs", func(t *testing.T) { test(t, StartGCS(t)) })
	t.Run("az", func(t *testing.T) { test(t, StartAzure(t)) })
}

// serve runs a program until the test ends, and waits until it listens at the address.
func serve(t *testing.T, address string, env []string, program string, args ...string) {
	folder := t.TempDir()
	log, err := os.Create(filepath.Join(folder, "log"))
	if err != nil {
		t.Fatal(err)
	}
	server := exec.Command(program, args...)
	server.Dir, server.Stdout, server.Stderr = folder, log, log
	server.Env = append(env, "HOME="+folder, "TMPDIR="+folder, "PATH="+os.Getenv("PATH"))
	if err := server.Start(); err != nil {
		t.Fatalf("this test needs the programs of `hack/install.sh buckets` on PATH: %v", err)
	}
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		_ = log.Close()
	})
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(startPoll) {
		if connection, err := net.Dial("tcp", address); err == nil {
			_ = connection.Close()
			return
		} else if time.Now().After(deadline) {
			output, _ := os.ReadFile(log.Name())
			t.Fatalf("%s did not start: %v\n%s", program, err, output)
		}
	}
}

func freeAddress(t *testing.T) (address, port string) {
	ports, err := s3test.FreePorts(1)
	if err != nil {
		t.Fatal(err)
	}
	port = fmt.Sprint(ports[0])
	return "127.0.0.1:" + port, port
}

// StartAzure runs Azurite, and returns the URL of a container.
func StartAzure(t *testing.T) string {
	const account, key = "account", "dGVzdC1rZXk="
	address, port := freeAddress(t)
	serve(t, address, []string{"AZURITE_ACCOUNTS=" + account + ":" + key}, "azurite-blob",
		"--blobHost", "127.0.0.1", "--blobPort", port, "--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--silent")
	connection := fmt.Sprintf("DefaultEndpointsProtocol=http;AccountName=%s;AccountKey=%s;BlobEndpoint=http://%s/%[1]s", account, key, address)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
	client, err := container.NewClientFromConnectionString(connection, "test", nil)
	if err == nil {
		_, err = client.Create(context.Background(), nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return "az://test"
}

// StartGCS runs fake-gcs-server, and returns the URL of a bucket.
func StartGCS(t *testing.T) string {
	address, port := freeAddress(t)
	data := t.TempDir()
	if err := os.Mkdir(filepath.Join(data, "test"), 0o700); err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(withGenerationChecks(&url.URL{Scheme: "http", Host: address}))
	t.Cleanup(proxy.Close)
	serve(t, address, nil, "fake-gcs-server", "-scheme=http", "-host=127.0.0.1", "-port="+port, "-backend=memory", "-log-level=error",
		"-data="+data, "-external-url="+proxy.URL)
	t.Setenv("STORAGE_EMULATOR_HOST", proxy.URL)
	return "gs://test"
}

// withGenerationChecks adds what fake-gcs-server leaves out. It checks ifGenerationMatch only on an upload,
// and Google also does so on a download, a removal and the target of a rewrite.
func withGenerationChecks(server *url.URL) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(server)
	var changing sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			changing.Lock()
			defer changing.Unlock()
		}
		want, path := r.URL.Query().Get("ifGenerationMatch"), r.URL.EscapedPath()
		if want != "" && !strings.HasPrefix(path, "/upload/") {
			_, target, isRewrite := strings.Cut(path, "/rewriteTo")
			if isRewrite {
				path = "/storage/v1" + target
			}
			if now := generationAt(server.String() + path); now != want && (now != "0" || isRewrite) {
				w.WriteHeader(http.StatusPreconditionFailed)
				return
			}
		}
		proxy.ServeHTTP(w, r)
	})
}

// generationAt returns "0" for a missing object.
func generationAt(address string) string {
	object := struct{ Generation string }{"0"}
	if response, err := http.Get(address); err == nil {
		_ = json.NewDecoder(response.Body).Decode(&object)
		_ = response.Body.Close()
	}
	return object.Generation
}
