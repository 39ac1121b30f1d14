// Command schemagen writes the table of Kubernetes' built-in types that keelplane-schema reads. See README.md.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("schemagen: ")
	if len(os.Args) != 3 {
		log.Fatal("usage: schemagen KUBERNETES-VERSION OUTPUT-FOLDER")
	}
	if err := generate(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func generate(version, folder string) error {
	published, err := readOpenAPI(version)
	if err != nil {
		return err
	}
	known, err := scheme()
	if err != nil {
		return err
	}
	table := table{published: published, paragraphs: map[string]string{}}
	var kinds []string
	for kind, goType := range known.AllKnownTypes() {
		if kind.Version != runtime.APIVersionInternal {
			kinds = append(kinds, fmt.Sprintf("%s %s %s\n", kind.GroupVersion(), kind.Kind, table.define(goType)))
		}
	}
	if err := table.check(); err != nil {
		return err
	}
	if err := writeSorted(filepath.Join(folder, "kinds.txt"), kinds, ""); err != nil {
		return err
	}
	return writeSorted(filepath.Join(folder, "types.txt"), slices.Collect(maps.Values(table.paragraphs)), "\n")
}

// writeSorted sorts because the reader searches by bisection, and so that the output depends on the input alone.
func writeSorted(path string, entries []string, separator string) error {
	slices.Sort(entries)
	return os.WriteFile(path, []byte(strings.Join(entries, separator)), 0o644)
}
