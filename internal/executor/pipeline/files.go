package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"dagjob.dev/dagjob/internal/block"
	"dagjob.dev/dagjob/internal/fault"
	"dagjob.dev/dagjob/internal/record"
)

// The first byte of a segment in filesBucket says what the rest is. Checkpoints store these.
// Files come in name order and without times or owners, so that equal trees give equal digests.
const (
	// These three precede a relative path.
	markFolder     = 'd'
	markFile       = 'f'
	markExecutable = 'x'
	// markData precedes the next piece of the last file.
	markData = '+'
)

type packer struct {
	ctx    context.Context
	root   string
	out    block.Writer
	buffer []byte
}

// packFiles writes all that lies below root. It follows links, which would dangle on arrival.
func packFiles(ctx context.Context, root string, out block.Writer) error {
	p := packer{ctx: ctx, root: root, out: out, buffer: make([]byte, record.BatchBytes)}
	if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := p.packFolder(""); err != nil {
		return fmt.Errorf("keeping the files of $DAGJOB_OUTPUTS: %w", err)
	}
	return nil
}

func (p *packer) packFolder(folder string) error {
	entries, err := os.ReadDir(filepath.Join(p.root, folder))
	for i := 0; i < len(entries) && err == nil; i++ {
		err = p.pack(filepath.Join(folder, entries[i].Name()))
	}
	return err
}

func (p *packer) pack(name string) error {
	info, err := os.Stat(filepath.Join(p.root, name))
	switch {
	case err != nil:
		return err
	case info.IsDir():
		if err := p.announce(markFolder, name); err != nil {
			return err
		}
		return p.packFolder(name)
	case !info.Mode().IsRegular():
		return fault.Finalf(fault.CommandFailed, "%q is neither a file nor a folder", name)
	case info.Mode()&0o100 != 0:
		return p.packFile(markExecutable, name)
	default:
		return p.packFile(markFile, name)
	}
}

func (p *packer) announce(mark byte, name string) error {
	return p.out.Append(filesBucket, append([]byte{mark}, name...))
}

func (p *packer) packFile(mark byte, name string) error {
	file, err := os.Open(filepath.Join(p.root, name))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	p.buffer[0] = markData
	for err = p.announce(mark, name); err == nil; {
		n, readErr := io.ReadFull(file, p.buffer[1:])
		if n > 0 {
			err = p.out.Append(filesBucket, p.buffer[:1+n])
		}
		if errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF) {
			return err
		}
		err = errors.Join(err, readErr, p.ctx.Err())
	}
	return err
}

// unpacker lays out the segments of packFiles. Files are read-only, as all slots share them.
type unpacker struct{ open *os.File }

func (u *unpacker) unpack(root string, segment []byte) error {
	if len(segment) > 0 && segment[0] == markData {
		_, err := u.open.Write(segment[1:])
		return err
	}
	if len(segment) == 0 || !filepath.IsLocal(string(segment[1:])) {
		return fmt.Errorf("a block holds the bad file name %s", record.Excerpt(segment))
	}
	if err := errors.Join(u.close(), os.MkdirAll(root, folderMode)); err != nil {
		return err
	}
	path, mode := filepath.Join(root, string(segment[1:])), fs.FileMode(readOnlyMode)
	switch segment[0] {
	case markFolder:
		return os.Mkdir(path, folderMode)
	case markExecutable:
		mode |= 0o111
	}
	var err error
	u.open, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return err
}

func (u *unpacker) close() error {
	file := u.open
	if u.open = nil; file == nil {
		return nil
	}
	return file.Close()
}
