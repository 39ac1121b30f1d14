package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// special holds the types that encode themselves. The reader has code for each of these shapes.
var special = map[reflect.Type]string{
	reflect.TypeFor[metav1.Time]():                                  "time",
	reflect.TypeFor[metav1.MicroTime]():                             "microtime",
	reflect.TypeFor[resource.Quantity]():                            "quantity",
	reflect.TypeFor[intstr.IntOrString]():                           "intorstring",
	reflect.TypeFor[runtime.RawExtension]():                         "raw",
	reflect.TypeFor[metav1.FieldsV1]():                              "raw",
	reflect.TypeFor[apiextensionsv1.JSON]():                         "any",
	reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrArray]():       "union",
	reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrBool]():        "union",
	reflect.TypeFor[apiextensionsv1.JSONSchemaPropsOrStringArray](): "union",
}

var scalars = map[reflect.Kind]string{
	reflect.Bool:      "bool",
	reflect.Int32:     "int32",
	reflect.Int64:     "int64",
	reflect.Float64:   "number",
	reflect.String:    "string",
	reflect.Interface: "any",
}

// backported is sharded list and watch, from Kubernetes 1.36. Delete it when the table moves to that version.
type backported struct {
	ShardInfo *ShardInfo `json:"shardInfo,omitempty" protobuf:"bytes,5"`
}

// ShardInfo tells which shard a list holds.
type ShardInfo struct {
	Selector string `json:"selector" protobuf:"bytes,1"`
}

// table collects a paragraph for each named type. What the table cannot express is a fault, never a guess.
type table struct {
	published  map[string]published
	paragraphs map[string]string
	faults     []error
}

func (t *table) fail(format string, arguments ...any) {
	t.faults = append(t.faults, fmt.Errorf(format, arguments...))
}

// check also makes sure that every type which the server publishes was reached.
func (t *table) check() error {
	for name, each := range t.published {
		if _, defined := t.paragraphs[name]; !defined && len(each.Properties) > 0 {
			t.fail("the server has %s, which no kind in kinds.go leads to", name)
		}
	}
	return errors.Join(t.faults...)
}

// define adds a struct and all that it refers to, and returns its name.
func (t *table) define(goType reflect.Type) string {
	name := openAPIName(goType)
	if _, seen := t.paragraphs[name]; seen {
		return name
	}
	t.paragraphs[name] = "" // The type may refer to itself.
	shape, isSpecial := special[goType]
	if !isSpecial {
		shape = "struct"
		if reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
			t.fail("%s has a JSON encoding of its own", name)
		}
	}
	lines := []string{strings.Join(append([]string{name, shape}, t.published[name].facts()...), " ")}
	if shape == "struct" || shape == "union" {
		lines = append(lines, t.fields(goType, t.published[name], "")...)
	}
	if goType == reflect.TypeFor[metav1.ListMeta]() {
		lines = append(lines, t.fields(reflect.TypeFor[backported](), published{}, "")...)
	}
	t.paragraphs[name] = strings.Join(lines, "\n  ") + "\n"
	return name
}

// fields returns a line per field. route is the protobuf numbers of the inlined structs around them.
func (t *table) fields(goType reflect.Type, owner published, route string) []string {
	var lines []string
	for i := range goType.NumField() {
		field := goType.Field(i)
		options := strings.Split(field.Tag.Get("json"), ",")
		name, number := options[0], protobufNumber(field, route)
		switch {
		case name == "-" || !field.IsExported():
			continue
		case name == "" && field.Anonymous:
			lines = append(lines, t.fields(field.Type, owner, number+".")...)
			continue
		case name == "":
			name = field.Name
		}
		words := []string{name, number, t.presence(field, options[1:]), t.shape(field.Type)}
		if slices.Contains(owner.Required, name) {
			words = append(words, "required")
		}
		words = append(words, owner.Properties[name].facts()...)
		lines = append(lines, strings.Join(append(words, patchFacts(field)...), " "))
	}
	return lines
}

func (t *table) presence(field reflect.StructField, options []string) string {
	omitEmpty, omitZero := slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")
	switch kind := field.Type.Kind(); {
	case kind == reflect.Pointer && (omitEmpty || omitZero):
		return "optional"
	case kind == reflect.Pointer:
		return "nullable"
	case omitZero && field.Type != reflect.TypeFor[metav1.Time]():
		t.fail("%s is omitzero, which the reader knows only for times", field.Name)
	case omitZero, omitEmpty && kind != reflect.Struct:
		return "omitzero"
	}
	return "always"
}

func (t *table) shape(goType reflect.Type) string {
	switch goType.Kind() {
	case reflect.Pointer:
		return t.shape(goType.Elem())
	case reflect.Struct:
		return t.define(goType)
	case reflect.Map:
		return "{}" + t.shape(goType.Elem())
	case reflect.Slice:
		if goType.Elem().Kind() == reflect.Uint8 {
			return "bytes"
		}
		if _, isMessage := goType.MethodByName("Marshal"); isMessage {
			return "[wrapped]" + t.shape(goType.Elem())
		}
		return "[]" + t.shape(goType.Elem())
	}
	shape, known := scalars[goType.Kind()]
	if !known {
		t.fail("the table has no shape for %s", goType)
	}
	return shape
}

// protobufNumber is "-" for a field that protobuf leaves out.
func protobufNumber(field reflect.StructField, route string) string {
	tag := strings.Split(field.Tag.Get("protobuf"), ",")
	if len(tag) < 2 || strings.HasPrefix(route, "-") {
		return "-"
	}
	return route + tag[1]
}

func patchFacts(field reflect.StructField) []string {
	var words []string
	if strategy := field.Tag.Get("patchStrategy"); strategy != "" {
		words = append(words, "patch="+strategy)
	}
	if key := field.Tag.Get("patchMergeKey"); key != "" {
		words = append(words, "mergekey="+key)
	}
	return words
}

// openAPIName turns k8s.io/api/core/v1.Pod into io.k8s.api.core.v1.Pod.
func openAPIName(goType reflect.Type) string {
	path := goType.PkgPath()
	if goType == reflect.TypeFor[ShardInfo]() {
		path = reflect.TypeFor[metav1.ListMeta]().PkgPath()
	}
	return "io.k8s." + strings.ReplaceAll(strings.TrimPrefix(path, "k8s.io/"), "/", ".") + "." + goType.Name()
}
