// One server for both releases of the SDK: go.mod names the latest, and old.mod the old one.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type point struct {
	X     float64 `json:"x"`
	Y     float64 `json:"y"`
	Label *string `json:"label,omitempty"`
}

type echoInput struct {
	Text string `json:"text" jsonschema:"what to return"`
}

var (
	binary   = []byte{0, 1, 10, 13, 127, 128, 254, 255}
	question = &mcp.ElicitParams{
		Message:         "Who is there?",
		RequestedSchema: map[string]any{"type": "object", "properties": map[string]any{"name": map[string]any{"type": "string"}}},
	}
)

func text(value string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: value}}}
}

func greet(answer *mcp.ElicitResult) *mcp.CallToolResult {
	return text(fmt.Sprint("Hello, ", answer.Content["name"]))
}

// addPlainTool adds a tool that has neither arguments nor an output schema.
func addPlainTool(server *mcp.Server, name string, run mcp.ToolHandler) {
	mcp.AddTool(server, &mcp.Tool{Name: name}, func(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		result, err := run(ctx, req)
		return result, nil, err
	})
}

func addTools(server *mcp.Server) {
	echo := &mcp.Tool{Name: "echo", Description: "Returns the text.", Annotations: &mcp.ToolAnnotations{Title: "Echo", ReadOnlyHint: true}}
	mcp.AddTool(server, echo, func(_ context.Context, _ *mcp.CallToolRequest, in echoInput) (*mcp.CallToolResult, any, error) {
		return text(in.Text), nil, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "mirror"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct {
		Point point `json:"point"`
	}) (*mcp.CallToolResult, point, error) {
		return nil, point{in.Point.Y, in.Point.X, in.Point.Label}, nil
	})
	addPlainTool(server, "picture", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{Data: binary, MIMEType: "image/png"}}}, nil
	})
	addPlainTool(server, "fail", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, errors.New("out of paper")
	})
	addPlainTool(server, "work", func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		for step := 1.0; step <= 3; step++ {
			progress := &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: step, Total: 3, Message: fmt.Sprint("step ", step)}
			if err := req.Session.NotifyProgress(ctx, progress); err != nil {
				return nil, err
			}
		}
		return text("done"), nil
	})
	addPlainTool(server, "ask_midway", func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		answer, err := req.Session.Elicit(ctx, question)
		if err != nil {
			return nil, err
		}
		return greet(answer), nil
	})
	addNewerTools(server)
}

func addPromptsAndResources(server *mcp.Server) {
	review := &mcp.Prompt{Name: "review", Description: "Asks for a review.", Arguments: []*mcp.PromptArgument{{Name: "code", Required: true}}}
	server.AddPrompt(review, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		code, given := req.Params.Arguments["code"]
		if !given {
			return nil, errors.New("no code")
		}
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "Be kind about " + code}}}}, nil
	})
	read := func(contents mcp.ResourceContents) mcp.ResourceHandler {
		return func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{new(contents)}}, nil
		}
	}
	server.AddResource(&mcp.Resource{Name: "text", URI: "fixture://text", MIMEType: "text/plain"}, read(mcp.ResourceContents{Text: "Grüße\n世界"}))
	server.AddResource(&mcp.Resource{Name: "blob", URI: "fixture://bytes", MIMEType: "application/octet-stream"}, read(mcp.ResourceContents{Blob: binary}))
	server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "user", URITemplate: "fixture://users/{name}"}, read(mcp.ResourceContents{Text: "User"}))
}

func main() {
	// Small pages, so that the gateway has to follow this SDK's cursors.
	server := mcp.NewServer(&mcp.Implementation{Name: "fixture", Version: "1.0.0"}, &mcp.ServerOptions{PageSize: 3})
	addTools(server)
	addPromptsAndResources(server)

	transport, flags := os.Args[1], os.Args[2:]
	getServer := func(*http.Request) *mcp.Server { return server }
	switch transport {
	case "stdio":
		log.Print(server.Run(context.Background(), &mcp.StdioTransport{}))
		return
	case "sse":
		http.Handle("/sse", mcp.NewSSEHandler(getServer, nil))
	case "http":
		options := &mcp.StreamableHTTPOptions{JSONResponse: slices.Contains(flags, "json"), Stateless: slices.Contains(flags, "stateless")}
		http.Handle("/mcp", mcp.NewStreamableHTTPHandler(getServer, options))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("running on http://%s", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
