package httpapi

import (
	"context"
	"fmt"
	"net/url"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/share"
	"github.com/tonetify/govern/internal/platform/telemetry"
)

// answerWithin bounds a request once its body is in, so that a silent database means a prompt 503.
const answerWithin = 4500 * time.Millisecond

// call is one request on its way through a handler.
type call struct {
	*api
	echo echo.Context
	ctx  context.Context
	key  govern.Key
	body []byte

	memory, largeRead share.Claim
}

func (a *api) handler(route Route) echo.HandlerFunc {
	name := route.Method + " " + route.Path
	durations := a.Metrics.RequestDuration.WithLabelValues(name)
	return func(e echo.Context) error {
		started := time.Now()
		ctx, span := a.Tracer.Start(telemetry.ContinueRequest(e.Request()), name, trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		c := &call{api: a, echo: e, ctx: ctx}
		if err := c.serve(route); err != nil {
			c.refuse(name, err)
		}
		status := e.Response().Status
		a.Metrics.Requests.WithLabelValues(name, strconv.Itoa(status)).Inc()
		durations.Observe(time.Since(started).Seconds())
		if span.IsRecording() {
			span.SetAttributes(attribute.String("http.route", route.Path), attribute.Int("http.response.status_code", status))
			if status >= 500 {
				span.SetStatus(codes.Error, "")
			}
		}
		return nil
	}
}

func (c *call) serve(route Route) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("panic: %v\n%s", fault, debug.Stack())
		}
	}()
	if err := c.authenticate(); err != nil {
		return err
	}
	if err := c.key.May(route.Right); err != nil {
		return err
	}
	release, err := c.admit()
	if err != nil {
		return err
	}
	defer release()
	defer c.memory.Release()
	if route.maxBody > 0 {
		if err := c.readBody(route.maxBody); err != nil {
			return err
		}
	}
	if !route.slow {
		defer c.startDeadline()()
	}
	if route.largeReply {
		if err := c.largeRead.Raise(c.ctx, 1, 1); err != nil {
			return err
		}
		defer c.largeRead.Release()
	}
	return route.handle(c)
}

// startDeadline gives the rest of the call answerWithin to finish.
func (c *call) startDeadline() (cancel context.CancelFunc) {
	c.ctx, cancel = context.WithTimeout(c.ctx, answerWithin)
	return cancel
}

func (c *call) authenticate() (err error) {
	scheme, token, _ := strings.Cut(c.header("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") || token == "" {
		return govern.Errorf(govern.CodeUnauthenticated, "send a key as Authorization: Bearer KEY")
	}
	c.key, err = c.Registry.Authenticate(c.ctx, token)
	return err
}

// afterWait checks the key again, since it may have been revoked while the reply was held.
func (c *call) afterWait(wait time.Duration, err error) error {
	if err != nil || wait == 0 {
		return err
	}
	return c.authenticate()
}

func (c *call) header(name string) string { return c.echo.Request().Header.Get(name) }

// param returns a part of the path. Echo leaves it escaped whenever the path has an unusual escape, such as %2F.
func (c *call) param(name string) string {
	value := c.echo.Param(name)
	if c.echo.Request().URL.RawPath != "" {
		value, _ = url.PathUnescape(value) // net/http has refused any bad escape
	}
	return value
}

func (c *call) id(of string) (uuid.UUID, error) { return govern.ParseID(of, c.param("id")) }
