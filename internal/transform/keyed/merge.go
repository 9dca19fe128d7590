package keyed

import "bytes"

// merger reads the entries of several runs in order.
type merger struct {
	runs []runReader
	// heap has the run with the least entry on top. It is not a container/heap, whose calls through
	// an interface would cost more than the comparisons.
	heap    []*runReader
	started bool
}

func (f *runFile) newMerger(runs []run) *merger {
	m := &merger{runs: make([]runReader, len(runs))}
	for i, r := range runs {
		m.runs[i] = runReader{file: f, unread: r, order: i}
	}
	return m
}

// next gives the run that holds the next entry, or nil at the end.
func (m *merger) next() (*runReader, error) {
	if !m.started {
		if err := m.start(); err != nil {
			return nil, err
		}
	} else if len(m.heap) > 0 {
		more, err := m.heap[0].next()
		if err != nil {
			return nil, err
		}
		if last := len(m.heap) - 1; !more {
			m.heap[0], m.heap = m.heap[last], m.heap[:last]
		}
		m.sink(0)
	}
	if len(m.heap) == 0 {
		return nil, nil
	}
	return m.heap[0], nil
}

func (m *merger) start() error {
	m.started = true
	for i := range m.runs {
		more, err := m.runs[i].next()
		if err != nil {
			return err
		}
		if more {
			m.heap = append(m.heap, &m.runs[i])
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	return nil
}

func (m *merger) close() {
	for i := range m.runs {
		bytePool.Put(m.runs[i].segment)
	}
	*m = merger{started: true}
}

// merge visits the entries of runs in order.
func (f *runFile) merge(runs []run, visit Visit) error {
	m := f.newMerger(runs)
	defer m.close()
	for {
		least, err := m.next()
		if least == nil {
			return err
		}
		if err := visit(least.key, least.value); err != nil {
			return err
		}
	}
}

func (m *merger) sink(i int) {
	h := m.heap
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(h[i]) {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}

func (c *runReader) before(other *runReader) bool {
	if c.prefix != other.prefix {
		return c.prefix < other.prefix
	}
	return c.winsTie(other)
}

func (c *runReader) winsTie(other *runReader) bool {
	order := bytes.Compare(c.key, other.key)
	return order < 0 || order == 0 && c.order < other.order
}
