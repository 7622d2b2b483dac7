package app

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/knack/knack/internal/provider"
	"github.com/knack/knack/internal/run"
	"github.com/knack/knack/internal/tool/files"
	"github.com/knack/knack/internal/tool/mcp"
	"github.com/knack/knack/internal/tool/report"
	"github.com/knack/knack/internal/tool/shell"
	"github.com/knack/knack/internal/tool/web"
)
