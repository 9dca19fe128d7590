package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"
)

// packedGroup is the number of bit-packed values that fill whole bytes.
const packedGroup = 8

// runs reads the format's mix of repeated and bit-packed integers, from a buffer with padding. Unlike
// the library's decoder, it can pass over values and stop at any of them. A copy reads on by itself.
type runs struct {
	rest  []byte
	width int
	// The current run has length values, of which taken are behind us. They all equal value if packed is nil.
	length, taken int
	value         int32
	packed        []byte
}

// ready makes sure that the current run has a value left.
func (r *runs) ready() error {
	for r.taken == r.length {
		header, size := binary.Uvarint(r.rest)
		if size <= 0 || header > math.MaxUint32 {
			return errPageEnded
		}
		r.rest, r.length, r.taken, r.value, r.packed = r.rest[size:], int(header>>1), 0, 0, nil
		switch size = (r.width + 7) / 8; {
		case header&1 == 1 && r.width == 0:
			r.length *= packedGroup
		case header&1 == 1:
			// Some writers cut the last group short.
			size = min(r.length*r.width, len(r.rest))
			r.packed, r.length = r.rest[:size], size*packedGroup/r.width
		case size > len(r.rest):
			return errPageEnded
		default:
			for i, b := range r.rest[:size] {
				r.value |= int32(b) << (8 * i)
			}
		}
		r.rest = r.rest[size:]
	}
	return nil
}

func (r *runs) skip(count int) error {
	for count > 0 {
		if err := r.ready(); err != nil {
			return err
		}
		n := min(count, r.length-r.taken)
		r.taken, count = r.taken+n, count-n
	}
	return nil
}

func (r *runs) read(dst []int32) error {
	for len(dst) > 0 {
		if err := r.ready(); err != nil {
			return err
		}
		n := min(len(dst), r.length-r.taken)
		if r.packed == nil {
			fill(dst[:n], r.value)
		} else if group, into := r.packed[r.taken/packedGroup*r.width:], r.taken%packedGroup; into == 0 {
			bitpack.Unpack(dst[:n], group[:cap(group)], uint(r.width))
		} else {
			var whole [packedGroup]int32
			bitpack.Unpack(whole[:], group[:cap(group)], uint(r.width))
			n = copy(dst[:n], whole[into:])
		}
		r.taken, dst = r.taken+n, dst[n:]
	}
	return nil
}

// repeats reports whether the next count values are stored as repeats of one value. It reads a copy.
func (r *runs) repeats(value int32, count int) bool {
	for ahead := *r; count > 0; ahead.taken = ahead.length {
		if ahead.ready() != nil || ahead.packed != nil || ahead.value != value {
			return false
		}
		count -= ahead.length - ahead.taken
	}
	return true
}

// readBytes reads values that fit a byte, through scratch.
func (r *runs) readBytes(dst []byte, scratch []int32) error {
	for len(dst) > 0 {
		part := scratch[:min(len(dst), len(scratch))]
		if err := r.read(part); err != nil {
			return err
		}
		appendConverted(dst[:0], part, nil)
		dst = dst[len(part):]
	}
	return nil
}

func fill[T any](dst []T, value T) {
	const byHand = 16
	for i := range dst[:min(len(dst), byHand)] {
		dst[i] = value
	}
	for done := byHand; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
