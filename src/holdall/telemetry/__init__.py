"""What holdall measures about itself, for OpenTelemetry and for the server's Prometheus page."""

from holdall.telemetry.recording import keep_sums, observed, observed_as, record, watch

__all__ = ["keep_sums", "observed", "observed_as", "record", "watch"]
