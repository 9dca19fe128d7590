package storage

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"strconv"

	"google.golang.org/api/googleapi"
	gcsapi "google.golang.org/api/storage/v1"
)

func extendCRC32C(sum uint32, data []byte) uint32 {
	return crc32.Update(sum, crc32.MakeTable(crc32.Castagnoli), data)
}

func encodeCRC32C(sum uint32) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
}

func (g *gcs) put(ctx context.Context, key string, data []byte, onlyNew bool) error {
	call := g.objects.Insert(g.bucket, &gcsapi.Object{Name: key, Crc32c: encodeCRC32C(extendCRC32C(0, data))}).
		Media(bytes.NewReader(data), googleapi.ChunkSize(0), googleapi.ContentType("application/octet-stream"))
	if onlyNew {
		call.IfGenerationMatch(0)
	}
	_, err := call.Fields("name").Context(ctx).Do()
	return g.translateBucketError(err)
}

// gcsUpload is a resumable upload. The library runs one only as a whole, with retries of its own, so the
// requests are made here.
type gcsUpload struct {
	*gcs
	session string
	// sent and sum cover the parts that the server has acknowledged.
	sent int64
	sum  uint32
}

func (g *gcs) request(ctx context.Context, method, address string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := g.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // The URL of an upload lets anyone write to it, so it stays out of messages.
	}
	defer googleapi.CloseBody(response)
	// The status 308 acknowledges a part that is not the last.
	if response.StatusCode == http.StatusPermanentRedirect {
		return response, nil
	}
	return response, googleapi.CheckResponse(response)
}

func (g *gcs) beginUpload(ctx context.Context, key string) (multipart, error) {
	query := url.Values{"uploadType": {"resumable"}, "name": {key}}
	response, err := g.request(ctx, http.MethodPost, g.endpoint+"/upload/storage/v1/b/"+g.bucket+"/o?"+query.Encode(),
		http.Header{"Content-Type": {"application/json"}}, []byte("{}"))
	if err != nil {
		return nil, g.translateBucketError(err)
	}
	return &gcsUpload{gcs: g, session: response.Header.Get("Location")}, nil
}

// send repeats a part from its start, as the server passes over the bytes that it already has.
func (u *gcsUpload) send(ctx context.Context, part []byte, last bool) error {
	end, sum, total, header := u.sent+int64(len(part)), extendCRC32C(u.sum, part), "*", http.Header{}
	if last {
		total = strconv.FormatInt(end, 10)
		header.Set("X-Goog-Hash", "crc32c="+encodeCRC32C(sum))
	}
	header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", u.sent, end-1, total))
	response, err := u.request(ctx, http.MethodPut, u.session, header, part)
	if err != nil {
		return u.translateError(err)
	}
	if response.StatusCode == http.StatusPermanentRedirect && (last || response.Header.Get("Range") != fmt.Sprintf("bytes=0-%d", end-1)) {
		operationOf(ctx).noteOutage("it keeps only some of what it is sent")
		return errUnavailable
	}
	u.sent, u.sum = end, sum
	return nil
}

func (*gcsUpload) finish(context.Context) error { return nil }

// abort ignores a failure, because an unfinished upload expires after a week.
func (u *gcsUpload) abort(ctx context.Context) {
	_, _ = u.request(ctx, http.MethodDelete, u.session, http.Header{}, nil)
}

// copy takes several requests only if the object changes its storage class or its key of encryption.
func (g *gcs) copy(ctx context.Context, from, to object) error {
	call := g.objects.Rewrite(g.bucket, from.key, g.bucket, to.key, &gcsapi.Object{}).IfGenerationMatch(generation(to.version)).Context(ctx)
	for {
		progress, err := call.Do()
		if err != nil || progress.Done {
			return g.translateError(err)
		}
		call.RewriteToken(progress.RewriteToken)
	}
}

func (g *gcs) remove(ctx context.Context, key, version string) error {
	call := g.objects.Delete(g.bucket, key).Context(ctx)
	if version != "" {
		call.IfGenerationMatch(generation(version))
	}
	return g.translateError(call.Do())
}
