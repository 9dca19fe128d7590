package storage

import (
	"crypto/sha1"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// mockS3 points a clean AWS environment at a handler.
func mockS3(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_ENDPOINT_URL_STS", server.URL)
	t.Setenv("AWS_REGION", "us-east-1")
	return server.URL
}

func bucketFS(t *testing.T) FS {
	fsys, err := For("s3://bucket")
	must(t, err)
	return fsys
}

func serveObject(w http.ResponseWriter, r *http.Request, content string) {
	w.Header().Set("ETag", `"v1"`)
	http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader(content))
}

func TestRemovalIsConditional(t *testing.T) {
	conditionalTransport := make(chan string, 1)
	mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodDelete {
			serveObject(w, r, "x")
			return
		}
		conditionalTransport <- r.Header.Get("If-Match")
		w.WriteHeader(http.StatusPreconditionFailed)
	})
	must(t, bucketFS(t).Remove(t.Context(), File{Path: "s3://bucket/key", Size: 1, Version: "v1"}))
	if got := <-conditionalTransport; got != `"v1"` {
		t.Fatalf("If-Match was %q", got)
	}
}

func TestABadBucketNameIsNotRetried(t *testing.T) {
	mockS3(t, http.NotFound)
	_, err := For("s3://logs-*/day")
	wantAdvice(t, err, true, "s3://logs-*/day: Bucket name")
}

func TestAServerWithoutConditionalCopies(t *testing.T) {
	var copies atomic.Int32
	mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodDelete:
			w.WriteHeader(http.StatusNoContent)
		case r.Method != http.MethodPut:
			serveObject(w, r, "x")
		case r.Header.Get("If-Match") != "":
			w.WriteHeader(http.StatusNotImplemented)
		default:
			copies.Add(1)
			_, _ = fmt.Fprint(w, "<CopyObjectResult><ETag>v2</ETag></CopyObjectResult>")
		}
	})
	from := File{Path: "s3://bucket/from", Size: 1}
	wantError(t, bucketFS(t).Rename(t.Context(), from, File{Path: "s3://bucket/to", Version: "v0"}), ErrChanged)
	must(t, bucketFS(t).Rename(t.Context(), from, File{Path: "s3://bucket/to", Version: "v1"}))
	if copies.Load() != 1 {
		t.Fatalf("%d copies were made", copies.Load())
	}
}

func TestCredentialSources(t *testing.T) {
	const identity = `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult>
<Credentials><AccessKeyId>identity</AccessKeyId><SecretAccessKey>s</SecretAccessKey><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>
</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`
	handler := func(w http.ResponseWriter, r *http.Request) {
		switch authorization := r.Header.Get("Authorization"); {
		case r.Method == http.MethodPost && r.FormValue("WebIdentityToken") == "token":
			_, _ = fmt.Fprint(w, identity)
		case r.URL.Path == "/agent" && authorization == "token":
			_, _ = fmt.Fprint(w, `{"AccessKeyId":"agent","SecretAccessKey":"s","Expiration":"2999-01-01T00:00:00Z"}`)
		case authorization == "":
			w.WriteHeader(http.StatusForbidden)
		default:
			serveObject(w, r, strings.Split(authorization, "/")[0])
		}
	}
	files := place{t, local{}, t.TempDir()}
	token := files.put("token", "token").Path
	profiles := files.put("profiles", "[work]\naws_access_key_id = profile\naws_secret_access_key = s\n").Path
	url := mockS3(t, handler)
	err := statKey(t)
	wantAdvice(t, err, true, "no credentials were found")

	// Each source is added to those before it, and takes precedence over them.
	for _, source := range [][]string{
		{"agent", "AWS_CONTAINER_CREDENTIALS_FULL_URI", url + "/agent", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token},
		{"profile", "AWS_SHARED_CREDENTIALS_FILE", profiles, "AWS_PROFILE", "work"},
		{"identity", "AWS_WEB_IDENTITY_TOKEN_FILE", token, "AWS_ROLE_ARN", "role"},
		{"static", "AWS_ACCESS_KEY_ID", "static", "AWS_SECRET_ACCESS_KEY", "s"},
	} {
		t.Setenv(source[1], source[2])
		t.Setenv(source[3], source[4])
		got, _, err := ReadFile(t.Context(), bucketFS(t), File{Path: "s3://bucket/key"})
		if err != nil || !strings.HasSuffix(string(got), "Credential="+source[0]) {
			t.Fatalf("%s: got %q and %v", source[0], got, err)
		}
	}

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	wantAdvice(t, statKey(t), true, "AWS_ACCESS_KEY_ID")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", token+".missing")
	err = statKey(t)
	wantAdvice(t, err, true, "token.missing")
	if errors.Is(err, fs.ErrNotExist) {
		t.Error("a missing token passes for a missing object")
	}
	t.Setenv("AWS_ENDPOINT_URL", strings.TrimPrefix(url, "http://"))
	_, err = For("s3://bucket")
	wantAdvice(t, err, true, "http://")
}

func statKey(t *testing.T) error {
	_, err := bucketFS(t).Stat(t.Context(), "s3://bucket/key")
	return err
}

// signer returns the key id and the region that a request was signed with.
func signer(r *http.Request) (keyID, region string) {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	scope := strings.Split(credential+"//", "/")
	return scope[0], scope[2]
}

func mockS3WithKeys(t *testing.T, handler http.HandlerFunc) {
	mockS3(t, handler)
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
}

func TestABucketInAnotherRegion(t *testing.T) {
	for _, status := range []int{http.StatusMovedPermanently, http.StatusBadRequest} {
		var redirects atomic.Int32
		mockS3WithKeys(t, func(w http.ResponseWriter, r *http.Request) {
			if _, region := signer(r); region == "eu-west-1" {
				serveObject(w, r, "x")
				return
			}
			redirects.Add(1)
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			w.WriteHeader(status)
		})
		got, _, err := ReadFile(t.Context(), bucketFS(t), File{Path: "s3://bucket/key"})
		if err != nil || string(got) != "x" || redirects.Load() != 1 {
			t.Errorf("status %d: got %q and %v after %d redirects", status, got, err, redirects.Load())
		}
	}
}

func TestAPolicyOnAPrefix(t *testing.T) {
	mockS3WithKeys(t, func(w http.ResponseWriter, r *http.Request) {
		switch prefix := r.URL.Query().Get("prefix"); {
		case !strings.HasPrefix(prefix, "team/"):
			w.WriteHeader(http.StatusForbidden)
		case strings.HasPrefix("team/secret", prefix):
			_, _ = fmt.Fprint(w, "<ListBucketResult><Contents><Key>team/secret</Key></Contents></ListBucketResult>")
		default:
			_, _ = fmt.Fprint(w, "<ListBucketResult/>")
		}
	})
	for key, want := range map[string]error{
		"team": fs.ErrNotExist, "team/_SUCCESS": fs.ErrNotExist, "team/sec": fs.ErrNotExist, "team/secret": errDenied, "other": errDenied,
	} {
		if _, err := bucketFS(t).Stat(t.Context(), "s3://bucket/"+key); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", key, err, want)
		}
	}
}

func TestAnInstanceRoleThatAnswersLate(t *testing.T) {
	var refused atomic.Bool
	url := mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		switch keyID, _ := signer(r); {
		case keyID == "instance":
			serveObject(w, r, "x")
		case !strings.HasPrefix(r.URL.Path, "/latest/"):
			refused.Store(true)
			w.WriteHeader(http.StatusForbidden)
		case !refused.Load():
			w.WriteHeader(http.StatusTooManyRequests)
		case strings.HasSuffix(r.URL.Path, "/role"):
			_, _ = fmt.Fprint(w, `{"Code":"Success","AccessKeyId":"instance","SecretAccessKey":"s","Expiration":"2200-01-01T00:00:00Z"}`)
		default:
			_, _ = fmt.Fprint(w, "role")
		}
	})
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", url)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "")
	must(t, statKey(t))
}

func TestProfiles(t *testing.T) {
	const config = `
[default]
sso_session = work
sso_account_id = 1
sso_role_name = reader
[sso-session work]
sso_region = eu-west-1
sso_start_url = https://sso.invalid/start
[profile first]
role_arn = one
source_profile = base
external_id = !
[profile second]
role_arn = two
source_profile = first
[profile own]
role_arn = three
source_profile = own
[profile circle]
role_arn = four
source_profile = circle
[profile mfa]
role_arn = five
source_profile = base
mfa_serial = device
[profile after-sso]
role_arn = six
source_profile = default
`
	// STS names each new key after the key that asked for it and the role.
	mockS3(t, func(w http.ResponseWriter, r *http.Request) {
		keyID, _ := signer(r)
		if r.Method != http.MethodPost {
			serveObject(w, r, keyID)
			return
		}
		_, _ = fmt.Fprintf(w, `<AssumeRoleResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleResult><Credentials>
<AccessKeyId>%s-%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey><Expiration>2200-01-01T00:00:00Z</Expiration>
</Credentials></AssumeRoleResult></AssumeRoleResponse>`, keyID, r.FormValue("RoleArn")+r.FormValue("ExternalId"))
	})
	home := place{t, local{}, os.Getenv("HOME")}
	home.put(".aws/config", config)
	home.put(".aws/credentials", "[base]\naws_access_key_id = base\naws_secret_access_key = s\n[own]\naws_access_key_id = own\naws_secret_access_key = s\n")
	home.put(fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("work"))), `{"accessToken":"t","expiresAt":"2001-01-01T00:00:00Z"}`)
	for name, want := range map[string]string{"first": "base-one!", "second": "base-one!-two", "own": "own-three"} {
		t.Setenv("AWS_PROFILE", name)
		if got, _, err := ReadFile(t.Context(), bucketFS(t), File{Path: "s3://bucket/key"}); err != nil || string(got) != want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, want)
		}
	}
	for name, advice := range map[string]string{"": "aws sso login", "after-sso": "aws sso login", "circle": "circle", "mfa": "MFA", "absent": "is missing"} {
		t.Setenv("AWS_PROFILE", name)
		wantAdvice(t, statKey(t), true, advice)
	}
}
