// Package manifest reads DAGJobs from YAML or JSON. It accepts what kubectl and the API server
// would, and says where and how anything else is wrong.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"dagjob.dev/dagjob/api/v1alpha1"
	"dagjob.dev/dagjob/internal/plan"
	"dagjob.dev/dagjob/internal/schedule"
)

const (
	// maxBytes is the largest request that the API server takes.
	maxBytes = 3 << 20
	// maxMembers bounds the YAML decoder's search for repeated keys, which is quadratic.
	maxMembers = 5000
)

// File is what a manifest file holds.
type File struct {
	Documents []*Document
	// Others names, as Kind/name, the objects that are not DAGJobs.
	Others []string
}

// Document is one DAGJob or CronDAGJob, and where its fields stand in the file.
type Document struct {
	// Job is the DAGJob, or the one that the CronDAGJob would create at present.
	Job *v1alpha1.DAGJob
	// Cron is nil for a DAGJob.
	Cron   *v1alpha1.CronDAGJob
	source string
	lines  map[string]int
}

// Read parses a file that holds at least one DAGJob. Errors call it source.
func Read(source string, r io.Reader) (*File, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("%s: a manifest may take at most %d MiB; put data in files and read them", source, maxBytes>>20)
	}
	roots, err := parse(text)
	if err != nil {
		return nil, syntaxError(source, text, err)
	}
	file := &File{}
	for _, root := range roots {
		if err := file.add(source, root); err != nil {
			return nil, err
		}
	}
	if len(file.Documents) == 0 {
		return nil, fmt.Errorf("%s: holds no DAGJob (apiVersion: %s, kind: %s)", source, v1alpha1.GroupVersion, v1alpha1.Kind)
	}
	return file, nil
}

// parse gives the root of each document that is not empty.
func parse(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(withoutJSONEscapes(text))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if wide := widest(&document); len(wide.Content) > 2*maxMembers {
			return nil, fmt.Errorf("line %d: a mapping may have at most %d members", wide.Line, maxMembers)
		}
		// Decoding refuses repeated keys, and aliases that refer to themselves or multiply without bound.
		var value any
		if err := document.Decode(&value); err != nil {
			return nil, err
		}
		if value != nil {
			roots = append(roots, document.Content[0])
		}
	}
}

// widest finds the mapping with the most members, or gives an empty node.
func widest(node *yaml.Node) *yaml.Node {
	found := &yaml.Node{}
	if node.Kind == yaml.MappingNode {
		found = node
	}
	for _, child := range node.Content {
		if other := widest(child); len(other.Content) > len(found.Content) {
			found = other
		}
	}
	return found
}

// withoutJSONEscapes rewrites JSON that spells characters as surrogate pairs, which YAML forbids.
func withoutJSONEscapes(text []byte) []byte {
	if !bytes.Contains(bytes.ToLower(text), []byte(`\ud`)) || !json.Valid(text) {
		return text
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	// Neither can fail on valid JSON.
	_ = decoder.Decode(&value)
	text, _ = json.Marshal(value)
	return text
}

func syntaxError(source string, text []byte, err error) error {
	message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "unmarshal errors:\n  ")
	switch {
	case strings.Contains(message, "mapping values are not allowed"):
		message += ` (check the indentation; a value that holds ": " needs quotes, or a | block)`
	case bytes.HasPrefix(text, []byte("```")):
		message += " (remove the Markdown fences)"
	case bytes.Contains(text, []byte("\n\t")) && !strings.Contains(message, "already defined"):
		message += " (YAML is indented with spaces, and this file has tabs)"
	}
	return fmt.Errorf("%s: %s", source, message)
}

func (f *File) add(source string, root *yaml.Node) error {
	var head struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string
		Metadata   struct{ Name string }
	}
	// What does not fit stays empty, and the full check then explains it.
	_ = root.Decode(&head)
	ours := strings.HasPrefix(head.APIVersion, v1alpha1.GroupVersion.Group) || strings.EqualFold(head.Kind, v1alpha1.Kind)
	if !ours && head.APIVersion != "" && head.Kind != "" {
		f.Others = append(f.Others, head.Kind+"/"+head.Metadata.Name)
		return nil
	}
	document := &Document{Job: &v1alpha1.DAGJob{}, source: source, lines: map[string]int{}}
	f.Documents = append(f.Documents, document)
	if strings.EqualFold(head.Kind, v1alpha1.CronKind) {
		return document.explain(document.decodeCron(root), "")
	}
	return document.Explain(document.decodeJob(root))
}

func (d *Document) decodeJob(root *yaml.Node) error {
	if err := d.decode(root, d.Job); err != nil {
		return err
	}
	d.Job.Status = v1alpha1.DAGJobStatus{}
	if problems := checkHead(d.Job.TypeMeta, v1alpha1.Kind, d.Job.Name, d.Job.GenerateName); len(problems) > 0 {
		return problems
	}
	return nil
}

func (d *Document) decodeCron(root *yaml.Node) error {
	d.Cron = &v1alpha1.CronDAGJob{}
	if err := d.decode(root, d.Cron); err != nil {
		return err
	}
	d.Cron.Status = v1alpha1.CronDAGJobStatus{}
	if problems := checkHead(d.Cron.TypeMeta, v1alpha1.CronKind, d.Cron.Name, ""); len(problems) > 0 {
		return problems
	}
	s, err := schedule.New(d.Cron)
	if err == nil {
		d.Job = s.Job(time.Now().In(s.Zone()))
	}
	return err
}

func (d *Document) decode(root *yaml.Node, object runtime.Object) error {
	c := checker{lines: d.lines}
	c.check("", root, reflect.TypeOf(object))
	if len(c.problems) > 0 {
		return c.problems
	}
	text, err := toJSON(root)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, object)
}

func toJSON(node *yaml.Node) ([]byte, error) {
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func checkHead(head metav1.TypeMeta, kind, name, generateName string) (problems plan.Problems) {
	for _, field := range []struct{ path, got, want string }{
		{"apiVersion", head.APIVersion, v1alpha1.GroupVersion.String()},
		{"kind", head.Kind, kind},
	} {
		if field.got != field.want {
			message := fmt.Sprintf("is %.80q; it must be %s", field.got, field.want)
			problems = append(problems, plan.Problem{Path: field.path, Message: message})
		}
	}
	if name == "" && generateName != "" {
		return append(problems, plan.CheckName("metadata.generateName", GenerateName(generateName))...)
	}
	return append(problems, plan.CheckName("metadata.name", name)...)
}

// Explain gives an error about the DAGJob with the file's name and, for each problem, its line.
func (d *Document) Explain(err error) error {
	if d.Cron != nil {
		return d.explain(err, schedule.TemplatePath)
	}
	return d.explain(err, "")
}

// explain takes problems whose paths start below the given one.
func (d *Document) explain(err error, below string) error {
	var problems plan.Problems
	if err == nil {
		return nil
	} else if !errors.As(err, &problems) {
		return fmt.Errorf("%s: %w", d.source, err)
	}
	return errors.New(strings.Join(problems.Lines(func(p plan.Problem) string {
		p.Path = below + p.Path
		return fmt.Sprintf("%s:%d: %s", d.source, d.line(p.Path), p)
	}), "\n"))
}

// line finds a field or, when it is missing, the nearest that encloses it.
func (d *Document) line(path string) int {
	for d.lines[path] == 0 && path != "" {
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return cmp.Or(d.lines[path], 1)
}
