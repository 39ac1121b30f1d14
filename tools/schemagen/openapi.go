package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
)

// published is what a server's OpenAPI says of a type or a field, as far as reflection cannot see it.
type published struct {
	Properties           map[string]published `json:"properties"`
	Items                *published           `json:"items"`
	AdditionalProperties *published           `json:"additionalProperties"`
	Required             []string             `json:"required"`
	Default              json.RawMessage      `json:"default"`
	Enum                 json.RawMessage      `json:"enum"`
	ListType             string               `json:"x-kubernetes-list-type"`
	ListMapKeys          []string             `json:"x-kubernetes-list-map-keys"`
	MapType              string               `json:"x-kubernetes-map-type"`
}

// readOpenAPI returns Kubernetes' own types, by name, from the server that kubectl is set up for.
func readOpenAPI(version string) (map[string]published, error) {
	var server struct{ GitVersion string }
	if err := get("/version", &server); err != nil {
		return nil, err
	}
	if release, _, _ := strings.Cut(strings.ReplaceAll(server.GitVersion, "+", "-"), "-"); release != "v"+version {
		return nil, fmt.Errorf("the server runs %s, not v%s", server.GitVersion, version)
	}
	known, err := scheme()
	if err != nil {
		return nil, err
	}
	var index struct{ Paths map[string]struct{} }
	if err := get("/openapi/v3", &index); err != nil {
		return nil, err
	}
	types := map[string]published{}
	for _, groupVersion := range known.PrioritizedVersionsAllGroups() {
		path := "apis/" + groupVersion.String()
		if groupVersion.Group == "" {
			path = "api/" + groupVersion.Version
		}
		if _, served := index.Paths[path]; !served {
			continue
		}
		var document struct {
			Components struct{ Schemas map[string]published }
		}
		if err := get("/openapi/v3/"+path, &document); err != nil {
			return nil, err
		}
		maps.Copy(types, document.Components.Schemas)
	}
	return types, nil
}

func get(path string, into any) error {
	command := exec.Command("kubectl", "get", "--raw", path)
	command.Stderr = os.Stderr
	body, err := command.Output()
	if err != nil {
		return fmt.Errorf("kubectl get --raw %s: %w", path, err)
	}
	return json.Unmarshal(body, into)
}

// facts are the table's words for what is published.
func (p published) facts() []string {
	var words []string
	add := func(key, value string) {
		if value != "" {
			words = append(words, key+"="+strings.ReplaceAll(value, " ", `\u0020`))
		}
	}
	if p.ListType == "map" {
		add("keys", strings.Join(p.ListMapKeys, ","))
	} else {
		add("list", p.ListType)
	}
	add("map", p.MapType)
	add("default", string(p.Default))
	add("enum", string(p.element().Enum))
	return words
}

// element is what lists and maps hold in the end.
func (p published) element() published {
	switch {
	case p.Items != nil:
		return p.Items.element()
	case p.AdditionalProperties != nil:
		return p.AdditionalProperties.element()
	}
	return p
}
