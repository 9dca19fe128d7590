// Package s3test runs a real S3 server, SeaweedFS, on loopback for integration tests.
package s3test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	bucket    = "test"
	accessKey = "test-access-key"
	secretKey = "test-secret-key"
	region    = "us-east-1"
	// startTimeout allows for a busy machine.
	startTimeout = 3 * time.Minute
	startPoll    = 200 * time.Millisecond
	identities   = `{"identities":[{"name":"test","credentials":[{"accessKey":"` + accessKey +
		`","secretKey":"` + secretKey + `"}],"actions":["Admin","Read","Write","List","Tagging"]}]}`
)

// Server is a running server with one empty bucket.
type Server struct {
	// URL is the bucket's: "s3://test".
	URL string
	// Env holds the NAME=value pairs that lead a process to the server.
	Env []string
}

// Start runs the weed program found on PATH until the test ends, and sets Env in the test's process.
func Start(t testing.TB) Server {
	t.Helper()
	server, stop, err := Run(t.TempDir(), func(name, value string) error {
		t.Setenv(name, value)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return server
}

// Run is Start for a program that is not a test. The server keeps its data in folder.
func Run(folder string, setenv func(name, value string) error) (server Server, stop func(), err error) {
	config := filepath.Join(folder, "s3.json")
	if err := os.WriteFile(config, []byte(identities), 0o600); err != nil {
		return server, nil, err
	}
	ports, err := FreePorts(8)
	if err != nil {
		return server, nil, err
	}
	weed := exec.Command("weed", "server", "-dir="+folder, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0",
		"-s3", "-s3.config="+config, "-s3.port.iceberg=0",
		"-filer.localSocket="+filepath.Join(folder, "f"), "-s3.localSocket="+filepath.Join(folder, "s"))
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		weed.Args = append(weed.Args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	log, err := os.Create(filepath.Join(folder, "log"))
	if err != nil {
		return server, nil, err
	}
	weed.Dir, weed.Stdout, weed.Stderr = folder, log, log
	weed.Env = []string{"HOME=" + folder, "TMPDIR=" + folder}
	if err := weed.Start(); err != nil {
		return server, nil, fmt.Errorf("SeaweedFS is needed: %w", err)
	}
	stop = func() {
		_ = weed.Process.Kill()
		_ = weed.Wait()
		_ = log.Close()
	}

	address := fmt.Sprintf("127.0.0.1:%d", ports[0])
	if err := awaitBucket(address); err != nil {
		output, _ := os.ReadFile(log.Name())
		stop()
		return server, nil, fmt.Errorf("SeaweedFS did not start: %w\n%s", err, output)
	}
	server = Server{URL: "s3://" + bucket, Env: []string{
		"AWS_ENDPOINT_URL=http://" + address, "AWS_ENDPOINT_URL_S3=", "AWS_REGION=" + region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_SESSION_TOKEN=",
	}}
	for _, pair := range server.Env {
		name, value, _ := strings.Cut(pair, "=")
		if err := setenv(name, value); err != nil {
			stop()
			return server, nil, err
		}
	}
	return server, stop, nil
}

// FreePorts returns loopback ports on which nothing listens.
func FreePorts(count int) ([]int, error) {
	ports := make([]int, count)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}

// awaitBucket returns once the bucket exists and takes data, which needs every service to be up.
func awaitBucket(address string) error {
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(accessKey, secretKey, ""), Region: region, MaxRetries: 1})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for {
		_ = client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{})
		_, err := client.PutObject(ctx, bucket, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{})
		if err == nil {
			return client.RemoveObject(ctx, bucket, "ready", minio.RemoveObjectOptions{})
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(startPoll):
		}
	}
}
