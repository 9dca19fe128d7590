package decimal

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// ErrOverflow is a mean that no float64 can hold.
var ErrOverflow = errors.New("is too large for a float64")

// exactFloat bounds the integers that a float64 holds exactly.
const exactFloat = 1 << 53

// AppendText prints n, which is not null, at its scale and without an exponent.
func (c *Calculator) AppendText(dst []byte, n Number) []byte {
	start, scale := len(dst), 0
	if n[0] == tagBig {
		scale = n.load(&c.x)
		dst = c.x.Append(dst, 10)
	} else {
		var value int64
		value, scale = n.small()
		dst = strconv.AppendInt(dst, value, 10)
	}
	return PlacePoint(dst, start, scale)
}

// PlacePoint divides the integer written at dst[start:] by ten to the power of scale.
func PlacePoint(dst []byte, start, scale int) []byte {
	if scale == 0 {
		return dst
	}
	if dst[start] == '-' {
		start++
	}
	if zeros := scale + 1 - (len(dst) - start); zeros > 0 {
		dst = append(dst, make([]byte, zeros)...)
		copy(dst[start+zeros:], dst[start:])
		for i := range zeros {
			dst[start+i] = '0'
		}
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// AppendMean prints the float64 nearest to sum / count in the fewest digits that identify it,
// with an exponent where JavaScript and encoding/json use one.
func (c *Calculator) AppendMean(dst []byte, sum Number, count int64) ([]byte, error) {
	mean := c.quotient(sum, count)
	switch size := math.Abs(mean); {
	case math.IsInf(size, 0):
		return dst, ErrOverflow
	case size == 0:
		return append(dst, '0'), nil
	case size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(dst, mean, 'f', -1, 64), nil
	}
	dst = strconv.AppendFloat(dst, mean, 'e', -1, 64)
	if n := len(dst); dst[n-3] == '-' && dst[n-2] == '0' {
		dst = slices.Delete(dst, n-2, n-1)
	}
	return dst, nil
}

func (c *Calculator) quotient(sum Number, count int64) float64 {
	if sum[0] != tagBig {
		value, scale := sum.small()
		// Division rounds correctly, so exact operands are all that it takes.
		if divisor, ok := shiftSmall(count, scale); ok && divisor < exactFloat && -exactFloat < value && value < exactFloat {
			return float64(value) / float64(divisor)
		}
	}
	scale := sum.load(&c.x)
	c.shift(c.y.SetInt64(count), scale)
	mean, _ := new(big.Rat).SetFrac(&c.x, &c.y).Float64()
	return mean
}
