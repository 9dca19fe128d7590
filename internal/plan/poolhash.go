package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"dagjob.dev/dagjob/api/v1alpha1"
)

// hashedPool is the part of a pool that can change what a command computes. Resources and placement
// are left out, so that a retry with more memory reuses finished work.
type hashedPool struct {
	Image      string             `json:"image"`
	Env        []corev1.EnvVar    `json:"env"`
	Mounts     []v1alpha1.Mount   `json:"mounts"`
	Containers []corev1.Container `json:"containers"`
	Volumes    []corev1.Volume    `json:"volumes"`
}

// identity gives the pool's hash. It goes into stored fingerprints, so a pool must keep its hash in
// every later release.
func identity(pool *v1alpha1.Pool) string {
	hashed := hashedPool{Image: pool.Image, Env: pool.Env, Mounts: pool.Mounts, Volumes: templateVolumes(pool)}
	if pool.Template != nil {
		for _, c := range slices.Concat(pool.Template.Spec.InitContainers, pool.Template.Spec.Containers) {
			kept := corev1.Container{
				Image: c.Image, Command: c.Command, Args: c.Args, WorkingDir: c.WorkingDir,
				Env: c.Env, EnvFrom: c.EnvFrom, VolumeMounts: c.VolumeMounts,
			}
			if !reflect.ValueOf(kept).IsZero() {
				hashed.Containers = append(hashed.Containers, kept)
			}
		}
	}
	sum := sha256.Sum256(appendPinned(nil, reflect.ValueOf(hashed)))
	return hex.EncodeToString(sum[:])
}

// appendPinned appends a value as JSON. Unlike json.Marshal, it takes from a struct's definition
// only the names of the members, which the Kubernetes API keeps stable. A new Kubernetes library may
// reorder members, add some, or change which unset ones it writes, and none of that shows here.
func appendPinned(dst []byte, value reflect.Value) []byte {
	_, marshalsItself := reflect.TypeAssert[json.Marshaler](value)
	switch kind := value.Kind(); {
	case marshalsItself:
		// Quantities and times have a canonical text, which the API defines.
	case kind == reflect.Pointer && !value.IsNil():
		return appendPinned(dst, value.Elem())
	case kind == reflect.Slice && !value.IsNil():
		dst = append(dst, '[')
		for i := range value.Len() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendPinned(dst, value.Index(i))
		}
		return append(dst, ']')
	case kind == reflect.Struct:
		return appendPinnedStruct(dst, value)
	}
	text, _ := json.Marshal(value.Interface()) // Marshal cannot fail on API types.
	return append(dst, text...)
}

// appendPinnedStruct writes the members in the type's layout, and then any others in the order of
// their names. So a member that is newer than the layout changes the hash only where it is set.
func appendPinnedStruct(dst []byte, value reflect.Value) []byte {
	members := map[string]reflect.Value{}
	collectMembers(members, value)
	layout := strings.Fields(hashLayouts[value.Type().Name()])
	dst = append(dst, '{')
	start := len(dst)
	for _, entry := range slices.Concat(layout, slices.Sorted(maps.Keys(members))) {
		name, always := strings.CutSuffix(entry, alwaysHashed)
		member, unwritten := members[name]
		delete(members, name)
		if !unwritten || !always && isUnset(member) {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = appendPinned(append(dst, `"`+name+`":`...), member)
	}
	return append(dst, '}')
}

// collectMembers adds a struct's members by their JSON names, with those of the structs that it inlines.
func collectMembers(members map[string]reflect.Value, value reflect.Value) {
	for field, member := range value.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			collectMembers(members, member)
		case name != "" && name != "-":
			members[name] = member
		}
	}
}

// isUnset counts an empty list or map as unset. A pointer to false or to 0 is set.
func isUnset(value reflect.Value) bool {
	if kind := value.Kind(); kind == reflect.Slice || kind == reflect.Map {
		return value.Len() == 0
	}
	return value.IsZero()
}
