package guest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// A paused sandbox keeps its daemon, so a line of the record may never change or go.
func TestTheProtocolOnlyGrows(t *testing.T) {
	record, err := os.ReadFile("testdata/protocol.txt")
	require.NoError(t, err)
	promised := strings.Split(strings.TrimSpace(string(record)), "\n")
	var present []string
	protoregistry.GlobalFiles.RangeFilesByPackage(guestv1.File_glovebox_guest_v1_guest_proto.Package(), func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			for methods, j := file.Services().Get(i).Methods(), 0; j < methods.Len(); j++ {
				m := methods.Get(j)
				present = append(present, fmt.Sprint(m.FullName(), " ", m.Input().Name(), " ", m.Output().Name(), " stream=", m.IsStreamingServer()))
			}
		}
		present = append(present, describe(file)...)
		return true
	})
	for i := range present {
		present[i] = strings.ReplaceAll(present[i], "glovebox.guest.v1.", "")
	}
	lacking := func(all, from []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(from, line) }), "\n")
	}
	if broken := lacking(promised, present); broken != "" {
		t.Errorf("an old daemon still has:\n%s", broken)
	}
	if added := lacking(present, promised); added != "" {
		t.Errorf("add to testdata/protocol.txt:\n%s", added)
	}
}

type scope interface {
	Enums() protoreflect.EnumDescriptors
	Messages() protoreflect.MessageDescriptors
}

func describe(within scope) (lines []string) {
	for i := range within.Enums().Len() {
		for values, j := within.Enums().Get(i).Values(), 0; j < values.Len(); j++ {
			lines = append(lines, fmt.Sprint(values.Get(j).FullName(), " ", values.Get(j).Number()))
		}
	}
	for i := range within.Messages().Len() {
		message := within.Messages().Get(i)
		for j := range message.Fields().Len() {
			field := message.Fields().Get(j)
			kind := field.Kind().String()
			if field.Message() != nil {
				kind = string(field.Message().FullName())
			}
			lines = append(lines, fmt.Sprint(field.FullName(), " ", field.Number(), " ", field.Cardinality(), " ", kind))
		}
		lines = append(lines, describe(message)...)
	}
	return lines
}
