package plan

import (
	"regexp"
	"runtime"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"dagjob.dev/dagjob/api/events"
	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/protocol"
	"dagjob.dev/dagjob/internal/version"
)

const masked = "(masked)"

var (
	secretName  = regexp.MustCompile(`(?i)secret|passw|passphrase|token|credential|(access|api|private)[-_.]?key`)
	urlPassword = regexp.MustCompile(`(://[^/:@\s]*:)[^/\s]+@`)
	// secretPair finds password=... in a connection string or a URL's query.
	secretPair = regexp.MustCompile(`((?:` + secretName.String() + `|\bpwd|\bsig|signature)\w*=)[^\s;&]+`)
)

// Environment describes a spec for the UI and the event log. A spec only refers to Secrets, but
// people also write passwords into params and variables, so those that look like one are masked.
func Environment(spec *v1alpha1.DAGJobSpec) events.EnvironmentUpdate {
	spec = spec.DeepCopy()
	for name, value := range spec.Params {
		spec.Params[name] = mask(name, value)
	}
	for name, text := range spec.Code {
		spec.Code[name] = "(" + strconv.Itoa(len(text)) + " bytes)"
	}
	for _, step := range slices.Concat(spec.Steps, spec.Finally) {
		if step.Run != nil {
			for i, v := range step.Run.Env {
				step.Run.Env[i].Value = mask(v.Name, v.Value)
			}
		}
	}
	for _, pool := range spec.Pools {
		maskEnv(pool.Env)
		if pool.Template != nil {
			for _, container := range slices.Concat(pool.Template.Spec.InitContainers, pool.Template.Spec.Containers) {
				maskEnv(container.Env)
			}
		}
	}
	text, err := yaml.Marshal(spec)
	if err != nil {
		text = []byte("# " + err.Error())
	}
	return events.EnvironmentUpdate{
		Spec:   string(text),
		Params: spec.Params,
		Versions: map[string]string{
			"DAGJob":   version.Version,
			"Go":       runtime.Version(),
			"Protocol": strconv.Itoa(protocol.Version),
		},
	}
}

func maskEnv(env []corev1.EnvVar) {
	for i, v := range env {
		env[i].Value = mask(v.Name, v.Value)
	}
}

func mask(name, value string) string {
	if value != "" && secretName.MatchString(name) {
		return masked
	}
	value = secretPair.ReplaceAllString(value, "${1}"+masked)
	return urlPassword.ReplaceAllString(value, "${1}"+masked+"@")
}
