package storage

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"k8s.io/utils/ptr"

	"dagjob.dev/dagjob/internal/fault"
)

// copyPoll is how often a copy that the server runs in the background is asked after.
const copyPoll = 250 * time.Millisecond

// azure is the client of a container in Azure Blob Storage. It uses the blob protocol also where the
// account has real folders (Data Lake Storage Gen2).
type azure struct{ api *container.Client }

func translateAzureError(ctx context.Context, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The query may hold a shared access signature.
		address, _, _ := strings.Cut(failed.URL, "?")
		return &url.Error{Op: failed.Op, URL: address, Err: failed.Err}
	}
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	switch code, status := bloberror.Code(answer.ErrorCode), answer.StatusCode; {
	case code == bloberror.ContainerNotFound:
		return fault.Finalf(fault.StorageError, "the container does not exist: create it")
	case status == http.StatusNotFound:
		return fs.ErrNotExist
	case status == http.StatusPreconditionFailed && code != bloberror.LeaseIDMissing, status == http.StatusRequestedRangeNotSatisfiable, code == bloberror.BlobAlreadyExists:
		return ErrChanged
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return denied(answer.ErrorCode, "check the credentials and the account's firewall, and grant Storage Blob Data Reader, or Storage Blob Data Contributor to write")
	case code == bloberror.PendingCopyOperation:
		operationOf(ctx).noteOutage("an earlier copy is still under way")
	}
	return fmt.Errorf("the server answers %s (%s)", statusText(answer.StatusCode), answer.ErrorCode)
}

// ifVersion requires a blob to have a version, or to be missing if that is empty.
func ifVersion(version string) *blob.AccessConditions {
	condition := &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(`"` + version + `"`))}
	if version == "" {
		condition = &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}
	}
	return &blob.AccessConditions{ModifiedAccessConditions: condition}
}

func azureObject(key string, size *int64, etag *azcore.ETag, metadata map[string]*string) object {
	entry := object{key: key, size: ptr.Deref(size, 0), version: strings.Trim(string(ptr.Deref(etag, "")), `"`)}
	for name, value := range metadata {
		entry.isFolder = entry.isFolder || strings.EqualFold(name, "hdi_isfolder") && ptr.Deref(value, "") == "true"
	}
	return entry
}

func (a *azure) stat(ctx context.Context, key string) (object, error) {
	stored, err := a.api.NewBlobClient(key).GetProperties(ctx, nil)
	return azureObject(key, stored.ContentLength, stored.ETag, stored.Metadata), translateAzureError(ctx, err)
}

func (a *azure) list(ctx context.Context, request listRequest) (objects []object, next string, err error) {
	var items []*container.BlobItem
	var marker *string
	if request.token != "" {
		marker = &request.token
	}
	include, limit := container.ListBlobsInclude{Metadata: true}, new(int32(request.limit))
	if request.delimiter == "" {
		page, err := a.api.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Include: include, Prefix: &request.prefix, Marker: marker, MaxResults: limit}).NextPage(ctx)
		if err != nil || page.Segment == nil {
			return nil, "", translateAzureError(ctx, err)
		}
		items, marker = page.Segment.BlobItems, page.NextMarker
	} else {
		page, err := a.api.NewListBlobsHierarchyPager(request.delimiter, &container.ListBlobsHierarchyOptions{Include: include, Prefix: &request.prefix, Marker: marker, MaxResults: limit}).NextPage(ctx)
		if err != nil || page.Segment == nil {
			return nil, "", translateAzureError(ctx, err)
		}
		items, marker = page.Segment.BlobItems, page.NextMarker
		for _, folder := range page.Segment.BlobPrefixes {
			objects = append(objects, object{key: *folder.Name})
		}
	}
	for _, item := range items {
		objects = append(objects, azureObject(*item.Name, item.Properties.ContentLength, item.Properties.ETag, item.Metadata))
	}
	return objects, ptr.Deref(marker, ""), nil
}

func (a *azure) get(ctx context.Context, key, version string, offset, end int64) (io.ReadCloser, error) {
	response, err := a.api.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{
		Range: blob.HTTPRange{Offset: offset, Count: end - offset}, AccessConditions: ifVersion(version),
	})
	return response.Body, translateAzureError(ctx, err)
}

func checkedBody(data []byte) (io.ReadSeekCloser, blob.TransferValidationType) {
	sum := md5.Sum(data)
	return streaming.NopCloser(bytes.NewReader(data)), blob.TransferValidationTypeMD5(sum[:])
}

func (a *azure) put(ctx context.Context, key string, data []byte, onlyNew bool) error {
	body, checksum := checkedBody(data)
	options := &blockblob.UploadOptions{TransactionalValidation: checksum}
	if onlyNew {
		options.AccessConditions = ifVersion("")
	}
	_, err := a.api.NewBlockBlobClient(key).Upload(ctx, body, options)
	return translateAzureError(ctx, err)
}

type azureUpload struct {
	blob *blockblob.Client
	// id keeps these blocks apart from those of another upload to the same blob.
	id     string
	blocks []string
}

func (a *azure) beginUpload(_ context.Context, key string) (multipart, error) {
	return &azureUpload{blob: a.api.NewBlockBlobClient(key), id: rand.Text()}, nil
}

func (u *azureUpload) send(ctx context.Context, part []byte, _ bool) error {
	// All the ids of a blob's blocks must have the same length.
	id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%07d", u.id, len(u.blocks)))
	body, checksum := checkedBody(part)
	_, err := u.blob.StageBlock(ctx, id, body, &blockblob.StageBlockOptions{TransactionalValidation: checksum})
	if err == nil {
		u.blocks = append(u.blocks, id)
	}
	return translateAzureError(ctx, err)
}

func (u *azureUpload) finish(ctx context.Context) error {
	_, err := u.blob.CommitBlockList(ctx, u.blocks, nil)
	return translateAzureError(ctx, err)
}

// abort has no request to make. The server drops uncommitted blocks after a week.
func (*azureUpload) abort(context.Context) {}

// copy waits for a copy that goes on in the background, because the source must stay until it has ended.
func (a *azure) copy(ctx context.Context, from, to object) error {
	target := a.api.NewBlobClient(to.key)
	started, err := target.StartCopyFromURL(ctx, a.api.NewBlobClient(from.key).URL(), &blob.StartCopyFromURLOptions{AccessConditions: ifVersion(to.version)})
	status := ptr.Deref(started.CopyStatus, "")
	for err == nil && status == blob.CopyStatusTypePending {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(copyPoll):
		}
		var now blob.GetPropertiesResponse
		if now, err = target.GetProperties(ctx, nil); err == nil && !ptr.Equal(now.CopyID, started.CopyID) {
			return ErrChanged
		}
		status = ptr.Deref(now.CopyStatus, "")
	}
	if err == nil && status != blob.CopyStatusTypeSuccess {
		return fmt.Errorf("the copy from %s ended as %q", from.key, status)
	}
	return translateAzureError(ctx, err)
}

func (a *azure) remove(ctx context.Context, key, version string) error {
	var options blob.DeleteOptions
	if version != "" {
		options.AccessConditions = ifVersion(version)
	}
	_, err := a.api.NewBlobClient(key).Delete(ctx, &options)
	return translateAzureError(ctx, err)
}

// removeRemains removes the folder itself, where it is a real one. That is only tidy, so a failure is ignored.
func (a *azure) removeRemains(ctx context.Context, prefix string) error {
	if key := strings.TrimSuffix(prefix, "/"); key != "" {
		if folder, err := a.stat(ctx, key); err == nil && folder.isFolder {
			_ = a.remove(ctx, key, "")
		}
	}
	return ctx.Err()
}
