//go:build integration

package history_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/go-logr/logr"

	"dagjob.dev/dagjob/internal/history"
	"dagjob.dev/dagjob/internal/listener/listenertest"
	"dagjob.dev/dagjob/internal/storage/buckettest"
)

func TestAnEventLogInABucketIsReadBack(t *testing.T) { buckettest.Each(t, testReadBack) }

func testReadBack(t *testing.T, bucket string) {
	folder := history.Folder(bucket+"/logs/", listenertest.Identity)
	// The UI falls back on the summary only for this error.
	if _, err := history.Open(t.Context(), folder); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before the first segment: %v", err)
	}
	all := listenertest.Sample().Events
	for epoch, part := range map[int64][2]int{9: {0, 20}, 10: {20, len(all)}} {
		segments := history.NewSegments(folder, epoch, logr.Discard())
		for i := part[0]; i < part[1]; i++ {
			if segments.OnEvent(all[i]); i%8 == 0 {
				must(0, segments.Flush(t.Context()))
			}
		}
		must(0, segments.Flush(t.Context()))
	}
	wantSample(t, must(history.Open(t.Context(), folder)).Checkpoint())
}
