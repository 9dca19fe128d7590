package commit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"dagjob.dev/dagjob/internal/storage"
)

// probeAttempts allows for an earlier attempt's commit, which may remove the staging folder at any time.
const probeAttempts = 3

// probe shows that a folder is writable in the way that the claim will need: a file can be created, but not
// again while it exists. Some S3 servers accept that condition and ignore it.
func (d destination) probe(ctx context.Context, folder string) error {
	probe := d.file(folder + "/" + rand.Text() + ".probe")
	defer d.prune(folder)
	for range probeAttempts {
		if err := d.fs.CreateNew(ctx, probe.Path, nil); errors.Is(err, fs.ErrExist) {
			return d.fs.Remove(ctx, probe)
		} else if err != nil {
			return fmt.Errorf("cannot save to %s: %w", d.root, err)
		}
	}
	return errors.Join(fmt.Errorf("cannot save to %s: %w", d.root, storage.ErrNoConditionalWrites), d.fs.Remove(ctx, probe))
}
