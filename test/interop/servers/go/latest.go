//go:build !old

package main

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func addNewerTools(server *mcp.Server) {
	addPlainTool(server, "ask", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if answer, given := req.Params.InputResponses["who"].(*mcp.ElicitResult); given {
			return greet(answer), nil
		}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"who": question}}, nil
	})
}
