// Command bundle joins the files in parts/ into openapi.yaml, since many tools cannot follow references between files.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
)

// first has the document's head.
const first = "parts/common.yaml"

func main() {
	if err := bundle(); err != nil {
		log.Fatal(err)
	}
}

func bundle() error {
	parts, err := filepath.Glob("parts/*.yaml")
	if err != nil {
		return err
	}
	whole := &yaml.Node{Kind: yaml.MappingNode}
	for _, path := range slices.Insert(slices.DeleteFunc(parts, func(path string) bool { return path == first }), 0, first) {
		if err := addPart(whole, path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	encoded := bytes.NewBufferString("# Generated from parts/ by `make generate`. DO NOT EDIT.\n")
	encoder := yaml.NewEncoder(encoded)
	encoder.SetIndent(2)
	if err := encoder.Encode(whole); err != nil {
		return err
	}
	return os.WriteFile("openapi.yaml", encoded.Bytes(), 0o644)
}

func addPart(whole *yaml.Node, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) == 0 {
		return err
	}
	return merge(whole, document.Content[0], "")
}

// merge joins the sections that parts share, and refuses whatever else is defined twice.
func merge(into, from *yaml.Node, section string) error {
	for entry := range slices.Chunk(from.Content, 2) {
		name, value := entry[0].Value, entry[1]
		existing := lookUp(into, name)
		switch {
		case existing == nil:
			into.Content = append(into.Content, entry...)
		case section == "" && name == "tags":
			existing.Content = append(existing.Content, value.Content...)
		case section == "components", section == "" && (name == "paths" || name == "components"):
			if err := merge(existing, value, name); err != nil {
				return err
			}
		default:
			return fmt.Errorf("%s is already defined in another part", name)
		}
	}
	return nil
}

func lookUp(mapping *yaml.Node, name string) *yaml.Node {
	for entry := range slices.Chunk(mapping.Content, 2) {
		if entry[0].Value == name {
			return entry[1]
		}
	}
	return nil
}
