package rest

import (
	"context"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/csvline"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/usage"
)

const (
	usageHeader = "day,tenant,label,vcpu_seconds,memory_gib_seconds,storage_gib_seconds,egress_bytes\r\n"
	// An export is read a page at a time, so that a slow client holds no connection to the database.
	usageExportPage = 10_000
)

func (write streamed) VisitExportUsageResponse(w http.ResponseWriter) error    { return write(w) }
func (write streamed) VisitExportAnyUsageResponse(w http.ResponseWriter) error { return write(w) }

func (s *server) ListUsage(ctx context.Context, request api.ListUsageRequestObject) (api.ListUsageResponseObject, error) {
	p := request.Params
	page, err := s.ops.ListUsage(ctx, who(ctx), ops.OwnTenant,
		ops.UsageRequest{From: p.From, To: p.To, GroupBy: p.GroupBy}, ops.PageRequest{Limit: p.Limit, Cursor: p.Cursor})
	return api.ListUsage200JSONResponse{Items: each(page.Items, usageOf), NextCursor: nextCursor(page)}, err
}

func (s *server) ListAnyUsage(ctx context.Context, request api.ListAnyUsageRequestObject) (api.ListAnyUsageResponseObject, error) {
	p := request.Params
	page, err := s.ops.ListUsage(ctx, who(ctx), oneTenantOrAll(p.Tenant),
		ops.UsageRequest{From: p.From, To: p.To, GroupBy: p.GroupBy}, ops.PageRequest{Limit: p.Limit, Cursor: p.Cursor})
	return api.ListAnyUsage200JSONResponse{Items: each(page.Items, usageOf), NextCursor: nextCursor(page)}, err
}

func (s *server) ExportUsage(ctx context.Context, request api.ExportUsageRequestObject) (api.ExportUsageResponseObject, error) {
	return s.exportUsage(ctx, ops.OwnTenant, ops.UsageRequest(request.Params))
}

func (s *server) ExportAnyUsage(ctx context.Context, request api.ExportAnyUsageRequestObject) (api.ExportAnyUsageResponseObject, error) {
	p := request.Params
	return s.exportUsage(ctx, oneTenantOrAll(p.Tenant), ops.UsageRequest{From: p.From, To: p.To, GroupBy: p.GroupBy})
}

func oneTenantOrAll(id string) ops.Realm {
	if id == "" {
		return ops.Platform
	}
	return ops.TenantOfAdmin(id)
}

func (s *server) exportUsage(ctx context.Context, realm ops.Realm, request ops.UsageRequest) (streamed, error) {
	page, err := s.ops.ListUsage(ctx, who(ctx), realm, request, ops.PageRequest{Limit: usageExportPage})
	return func(w http.ResponseWriter) error {
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="usage.csv"`)
		w.WriteHeader(http.StatusOK)
		_, err := io.WriteString(w, usageHeader)
		for err == nil {
			for _, row := range page.Items {
				if _, err := io.WriteString(w, usageLine(row)); err != nil {
					return err
				}
			}
			if page.Next == "" {
				break
			}
			page, err = s.ops.ListUsage(ctx, who(ctx), realm, request, ops.PageRequest{Limit: usageExportPage, Cursor: page.Next})
		}
		return err
	}, err
}

func usageLine(row usage.Row) string {
	var label string
	if row.Label != nil {
		label = *row.Label
	}
	number := func(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
	return csvline.Of(row.Day.Format(time.DateOnly), row.TenantID, label,
		number(row.VCPUSeconds), number(row.MemoryGiBSeconds), number(row.StorageGiBSeconds), strconv.FormatInt(row.EgressBytes, 10))
}

func usageOf(row usage.Row) api.Usage {
	return api.Usage{
		Day: row.Day.Format(time.DateOnly), Tenant: row.TenantID, Label: row.Label, VcpuSeconds: row.VCPUSeconds,
		MemoryGibSeconds: row.MemoryGiBSeconds, StorageGibSeconds: row.StorageGiBSeconds, EgressBytes: row.EgressBytes,
	}
}

func (s *server) GetMetrics(ctx context.Context, request api.GetMetricsRequestObject) (api.GetMetricsResponseObject, error) {
	metrics, err := s.ops.GetMetrics(ctx, who(ctx), request.Sandbox, request.Params.Since, request.Params.Until)
	return api.GetMetrics200JSONResponse{Items: each(metrics.Samples, func(sample *agentv1.Sample) api.Sample {
		return api.Sample{
			Time: sample.GetTime().AsTime(), Vcpus: int(metrics.Sandbox.Vcpus), CPUPercent: math.Round(100*sample.GetCpuPercent()) / 100,
			MemoryUsedBytes: sample.MemoryUsedBytes, MemoryCacheBytes: sample.MemoryCacheBytes, MemoryTotalBytes: sample.MemoryTotalBytes,
			DiskUsedBytes: sample.DiskUsedBytes, DiskTotalBytes: sample.DiskTotalBytes,
			SentBytes: sample.GetSentBytes(), ReceivedBytes: sample.GetReceivedBytes(),
		}
	})}, err
}
