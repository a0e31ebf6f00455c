package mcpserver

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/glovebox/glovebox/services/gateway/localapi"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/runes"
)

const maxFileTextBytes = 2 * maxTextBytes

type fileArguments struct {
	inSandbox
	Path string `json:"path" jsonschema:"Absolute, or from the home folder."`
}

func (in fileArguments) target() (string, error) {
	return in.route("/files?path=" + url.QueryEscape(in.Path))
}

type readArguments struct {
	fileArguments
	Offset int64 `json:"offset,omitempty" jsonschema:"The byte at which to begin."`
}

type writeArguments struct {
	fileArguments
	Content string `json:"content" jsonschema:"The whole text of the file."`
}

type written struct {
	Path      string `json:"path"`
	SizeBytes int    `json:"size_bytes"`
}

type listArguments struct {
	fileArguments
	pageArguments
}

type listing struct {
	Items []struct {
		Name      string `json:"name"`
		Type      string `json:"type"`
		SizeBytes int64  `json:"size_bytes"`
	} `json:"items"`
	NextCursor string `json:"next_cursor,omitempty" jsonschema:"There are more: pass this as cursor."`
}

func addFileTools(server *mcp.Server) {
	mcp.AddTool(server, describe("read_file", "Read a file", reads,
		"Reads a text file in a sandbox, a part at a time if it is long, or shows a PNG, JPEG, GIF or WebP image."),
		func(ctx context.Context, _ *mcp.CallToolRequest, in readArguments) (*mcp.CallToolResult, any, error) {
			content, err := readFile(clientOf(ctx), in)
			return &mcp.CallToolResult{Content: content}, nil, advise(err)
		})
	addTool(server, describe("write_file", "Write a file", destroys, "Makes or replaces a text file in a sandbox, with any missing folders."),
		func(c *client, in writeArguments) (written, error) {
			target, err := in.target()
			if err == nil {
				_, err = c.Send(http.MethodPut, target, strings.NewReader(in.Content), localapi.MaxJSONBytes)
			}
			return written{in.Path, len(in.Content)}, err
		})
	addTool(server, describe("list_files", "List a folder", reads, "Lists a folder in a sandbox, by name."), listFiles)
}

func listFiles(c *client, in listArguments) (page listing, err error) {
	const limit, maxNameBytes = 200, 255
	query := in.query(strconv.Itoa(limit))
	query.Set("path", in.Path)
	err = c.callSandbox(in.inSandbox, http.MethodGet, "/files/list?"+query.Encode(), nil, &page)
	page.Items = page.Items[:min(len(page.Items), limit)]
	for i := range page.Items { // Only a guest that lies has longer ones.
		page.Items[i].Name = new(shortener).fit(page.Items[i].Name, maxNameBytes)
	}
	return page, err
}

// readPart returns up to count bytes from the offset, and the size of the whole.
func readPart(c *client, in readArguments, count int64) (data []byte, size int64, err error) {
	target, err := in.target()
	if err != nil {
		return nil, 0, err
	}
	got, err := c.With("Range", fmt.Sprintf("bytes=%d-%d", in.Offset, in.Offset+count-1)).Send(http.MethodGet, target, nil, 2*maxImageBytes)
	if err != nil {
		return nil, 0, err
	}
	data, size = got.Body.Bytes(), int64(got.Body.Len())
	if _, total, isPart := strings.Cut(got.Header().Get("Content-Range"), "/"); isPart {
		size, _ = strconv.ParseInt(total, 10, 64) // The API has checked it.
	} else {
		data = data[min(in.Offset, size):] // A file with no known size comes whole.
	}
	return data[:min(count, int64(len(data)))], size, nil
}

func readFile(c *client, in readArguments) ([]mcp.Content, error) {
	if in.Offset < 0 {
		return nil, problem.New(problem.InvalidRequest, "offset counts bytes from the start, so it cannot be negative")
	}
	data, size, err := readPart(c, in, maxFileTextBytes)
	if problem.Is(err, problem.InvalidRange) && in.Offset == 0 {
		err = nil // The file is empty.
	}
	if err == nil && in.Offset == 0 && asImage(data) != nil && size <= maxImageBytes {
		if size > int64(len(data)) {
			data, size, err = readPart(c, in, maxImageBytes)
		}
		if image := asImage(data); err == nil && image != nil && size == int64(len(data)) {
			return []mcp.Content{image}, nil
		}
	}
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, problem.New(problem.InvalidRequest,
			"the file has %d bytes, and is neither text nor an image of at most %d; look into it with run_command or run_code", size, maxImageBytes)
	}
	data = data[:min(len(data), maxFileTextBytes)]
	var more []mcp.Content
	if in.Offset+int64(len(data)) < size {
		data, _ = runes.SplitUnfinished(data)
		end := in.Offset + int64(len(data))
		more = append(more, &mcp.TextContent{Text: fmt.Sprintf("[The file was cut: it has %d bytes. Call read_file with the offset %d for more.]", size, end)})
	}
	return append([]mcp.Content{&mcp.TextContent{Text: strings.ToValidUTF8(string(data), "\uFFFD")}}, more...), nil
}
