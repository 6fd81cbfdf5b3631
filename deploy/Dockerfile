# One image for api, worker and govern. From the repository's root:
#
#   docker build --file deploy/Dockerfile --tag govern .

ARG GO_IMAGE=golang:1.26
ARG BASE_IMAGE=scratch

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
ARG VERSION=dev
# No `go mod download` first: it would also fetch the tests' far larger dependencies.
RUN CGO_ENABLED=0 go build -trimpath -o /out/ \
    -ldflags "-s -w -X github.com/tonetify/govern/internal/platform/version.Version=${VERSION}" \
    ./cmd/api ./cmd/worker ./cmd/govern

FROM ${BASE_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /usr/local/bin/
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENV GOVERN_API_ADDR=:8080 GOVERN_METRICS_ADDR=:9090
EXPOSE 8080 9090
HEALTHCHECK --interval=5s --timeout=5s --start-period=10s CMD ["govern", "health"]
CMD ["api"]
