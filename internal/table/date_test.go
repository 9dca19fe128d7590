package table

import (
	"fmt"
	"testing"
	"time"
)

func TestParseDateAgreesWithPackageTime(t *testing.T) {
	for _, year := range []int{0, 1, 4, 100, 1600, 1900, 1969, 1970, 1972, 2000, 2023, 2024, 2100, 9999} {
		for month := range 14 {
			for day := range 33 {
				text := fmt.Sprintf("%04d-%02d-%02d", year, month, day)
				want, err := time.Parse(time.DateOnly, text)
				if days, ok := ParseDate([]byte(text)); ok != (err == nil) || ok && days*SecondsPerDay != want.Unix() {
					t.Fatalf("%s: got %d, %t", text, days, ok)
				}
			}
		}
	}
}
