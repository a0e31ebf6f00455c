package ops

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	maxFields  = 200_000
	maxNesting = 32
)

// boundedCodec is Protobuf with bounds on the number and the depth of fields. Two bytes on the wire can become a
// hundred in memory, so a bound on a guest's bytes is not enough.
type boundedCodec struct{}

func (boundedCodec) Name() string { return "proto" }

func (boundedCodec) Marshal(value any) ([]byte, error) {
	message, ok := value.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is no Protobuf message", value)
	}
	return proto.Marshal(message)
}

func (boundedCodec) Unmarshal(data []byte, value any) error {
	message, ok := value.(proto.Message)
	if !ok {
		return fmt.Errorf("%T is no Protobuf message", value)
	}
	if countFields(data, message.ProtoReflect().Descriptor(), maxNesting) > maxFields {
		return errors.New("the message has too many fields, or is too deep")
	}
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, message)
}

// countFields stops at a malformed field, which Unmarshal then reports. Nesting past levels counts as too many.
func countFields(data []byte, descriptor protoreflect.MessageDescriptor, levels int) (count int) {
	if levels == 0 {
		return maxFields + 1
	}
	for len(data) > 0 && count <= maxFields {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		count++
		if field := descriptor.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			inner, _ := protowire.ConsumeBytes(data[tagSize:])
			count += countFields(inner, field.Message(), levels-1)
		}
		data = data[size:]
	}
	return count
}
