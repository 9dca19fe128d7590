package dag

import (
	"reflect"
	"testing"
)

// eachSetting sets one setting of v at a time, at any depth, and calls visit while it is set.
func eachSetting(v reflect.Value, path string, visit func(path string)) {
	defer v.SetZero()
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.Tag.Get("fingerprint") != "-" {
				eachSetting(v.Field(i), path+"."+field.Name, visit)
			}
		}
		return
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		eachSetting(v.Index(0), path, visit)
		return
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		eachSetting(v.Elem(), path, visit)
		return
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"name": "value"}))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString("set")
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
	visit(path)
}

func TestEverySettingChangesTheFingerprint(t *testing.T) {
	var step Step
	seen := map[uint64]string{}
	eachSetting(reflect.ValueOf(&step).Elem(), "Step", func(path string) {
		c := cutter{Plan: &Plan{Steps: []Step{{Name: "a"}, {Name: "b"}, step}, Pools: []Pool{{}}, Jobs: []Job{{Step: 2}}}}
		c.fingerprint()
		if other, same := seen[c.Jobs[0].Fingerprint]; same {
			t.Errorf("%s and %s give one fingerprint, so one of them is left out", path, other)
		}
		seen[c.Jobs[0].Fingerprint] = path
		// The same step without the setting must differ too.
		bare := cutter{Plan: &Plan{Steps: []Step{{Name: "a"}, {Name: "b"}, {}}, Pools: []Pool{{}}, Jobs: []Job{{Step: 2}}}}
		if bare.fingerprint(); bare.Jobs[0].Fingerprint == c.Jobs[0].Fingerprint {
			t.Errorf("%s is left out of the fingerprint", path)
		}
	})
	if len(seen) < 30 {
		t.Fatalf("only %d settings were tried", len(seen))
	}
}
