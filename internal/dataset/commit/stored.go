package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"dagjob.dev/dagjob/internal/dataset/layout"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/storage"
)

// storedVersion is the format version of the manifest, the result and the journal. Version 2 added
// schemas, and journals that remove files of any name.
const storedVersion = 2

// manifest lists the files of one attempt. It is written last, so it shows that the attempt staged its
// whole partition.
type manifest struct {
	Version int          `json:"version"`
	Files   []stagedFile `json:"files"`
	Contents
}

// Contents describes the records of one partition, so that the commit can compare the partitions.
type Contents struct {
	Records int64 `json:"records"`
	// Unseen lists the fields that the step names but that none of the records had.
	Unseen []string `json:"unseen,omitempty"`
	// Schema is the encoded schema of a CSV or Parquet save, with the partitionBy columns.
	Schema []byte `json:"schema,omitempty"`
}

// stagedFile is a file that the commit moves from From to To. Both are relative to the save's folder.
type stagedFile struct {
	From string `json:"from"`
	To   string `json:"to"`
	Size int64  `json:"size"`
	// Replaces is the version of the old file that was at To when the commit was planned. It is empty if
	// there was none, or if the version cannot tell the old file from the new one.
	Replaces string `json:"replaces,omitempty"`
}

// plainStagedFile has the fields of a stagedFile without its methods.
type plainStagedFile stagedFile

func (f stagedFile) MarshalJSON() ([]byte, error) {
	f.To = layout.StoredName(f.To)
	return json.Marshal(plainStagedFile(f))
}

func (f *stagedFile) UnmarshalJSON(data []byte) (err error) {
	if err = json.Unmarshal(data, (*plainStagedFile)(f)); err == nil {
		f.To, err = layout.ParseName(f.To)
	}
	return err
}

// result is the content of _SUCCESS, and of the record of an abandoned commit. It lists the parts that
// saves wrote, which are the only files that a plain overwrite may remove.
type result struct {
	Version     int    `json:"version"`
	UID         string `json:"uid"`
	Step        string `json:"step"`
	Fingerprint string `json:"fingerprint"`
	// Commit is a random id, which is new for each journal.
	Commit string `json:"commit"`
	// Follows lists the latest commits that were published before this one, the newest last.
	Follows     []string `json:"follows,omitempty"`
	PartitionBy []string `json:"partitionBy,omitempty"`
	// Schema is the encoded schema of a CSV or Parquet result that has a partitionBy.
	Schema []byte       `json:"schema,omitempty"`
	Files  layout.Names `json:"files"`
	// Unfinished lists the old and new parts that an abandoned commit may have left. It is empty in
	// _SUCCESS.
	Unfinished layout.Names `json:"broken,omitempty"`
}

// journal is the content of the claim. It holds all that any process needs to finish the commit.
type journal struct {
	Version int    `json:"version"`
	Result  result `json:"result"`
	// Previous is the id of the _SUCCESS that the commit was planned against, or empty if there was none.
	Previous string       `json:"previous,omitempty"`
	Moves    []stagedFile `json:"moves"`
	Removes  layout.Names `json:"removes,omitempty"`
	// Staging lists the folders that hold staged files. The staged _SUCCESS is in the first.
	Staging []string `json:"staging"`
}

func (j *journal) stagedSuccess() string { return j.Staging[0] + "/" + j.Result.Commit + ".success" }

// valid reports whether the journal's staging paths lie in the work folder and its targets in the save's
// folder. The check keeps a damaged journal from moving or removing other files.
func (j *journal) valid() bool {
	outsideWork := func(path string) bool { return !fs.ValidPath(path) || !strings.HasPrefix(path, layout.WorkFolder+"/") }
	return len(j.Staging) > 0 && !slices.ContainsFunc(j.Staging, outsideWork) && !outsideWork(j.stagedSuccess()) &&
		!slices.ContainsFunc(j.Moves, func(move stagedFile) bool {
			return outsideWork(move.From) || !fs.ValidPath(strings.ToValidUTF8(move.To, "?"))
		})
}

func stagingFolder(uid string, fingerprint uint64) string {
	return fmt.Sprintf("%s/%s/%016x", layout.WorkFolder, uid, fingerprint)
}

func attemptName(partition int, task protocol.TaskID) string {
	return fmt.Sprintf("%d-%d", partition, task)
}

func parseManifestName(name string) (partition int, task protocol.TaskID, ok bool) {
	attempt, isManifest := strings.CutSuffix(name, ".json")
	left, right, _ := strings.Cut(attempt, "-")
	partition, partitionErr := strconv.Atoi(left)
	id, taskErr := strconv.ParseUint(right, 10, 64)
	return partition, protocol.TaskID(id), isManifest && partitionErr == nil && taskErr == nil
}

// errUnrecognized means that a file does not hold what a save would have written there.
var errUnrecognized = errors.New("the file is damaged, or no save wrote it")

type stored interface{ manifest | result | journal }

func encodeStored[T stored](value *T) []byte {
	data, _ := json.Marshal(value) // Strings and numbers cannot fail.
	return append(data, '\n')
}

// readStored reads and decodes a file, and also returns the version that it read. It returns that version
// with errUnrecognized too, so that the caller can tell a foreign file from a missing one.
func readStored[T stored](ctx context.Context, fsys storage.FS, file storage.File) (*T, storage.File, error) {
	data, file, err := storage.ReadFile(ctx, fsys, file)
	if err != nil {
		return nil, file, err
	}
	var header struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(data, &header) == nil && header.Version > 0 {
		if err := layout.CheckVersion(file.Path, header.Version, storedVersion); err != nil {
			return nil, file, err
		}
		if value := new(T); json.Unmarshal(data, value) == nil {
			return value, file, nil
		}
	}
	return nil, file, fmt.Errorf("%s: %w", file.Path, errUnrecognized)
}
