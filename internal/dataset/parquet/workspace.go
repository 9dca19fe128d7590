package parquet

import (
	"sync"

	"dagjob.dev/dagjob/internal/table"
)

// workspace is the memory that a reader uses again and again. It passes from task to task.
type workspace struct {
	batch     table.Batch
	thrift    thriftDecoder
	chunk     columnChunk
	assembler assembler
	freePages []*page

	// These last for one gather.
	parts                            []part
	picks, ranks, codes, pickedCodes []int32
	spans                            []table.Span
	offsets                          []uint32
	definitions, repetitions         []byte
}

var freeWorkspaces sync.Pool

func getWorkspace() *workspace {
	if work, ok := freeWorkspaces.Get().(*workspace); ok {
		return work
	}
	return new(workspace)
}

func (w *workspace) getPage() *page {
	last := len(w.freePages) - 1
	if last < 0 {
		return new(page)
	}
	p := w.freePages[last]
	w.freePages = w.freePages[:last]
	return p
}

func (w *workspace) putPage(p *page) {
	p.release()
	w.freePages = append(w.freePages, p)
}
