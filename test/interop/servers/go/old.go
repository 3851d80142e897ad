//go:build old

package main

import "github.com/modelcontextprotocol/go-sdk/mcp"

func addNewerTools(*mcp.Server) {}
