package sinkcheck_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/usecase/sinkcheck"
)

func optionsFor(t *testing.T, sink http.Handler) sinkcheck.Options {
	t.Helper()
	server := httptest.NewServer(sink)
	t.Cleanup(server.Close)
	return sinkcheck.Options{URL: server.URL, Key: key, SigningSecret: signingSecret, Tenants: [2]string{"north", "南方"}, Timeout: time.Minute}
}

func run(t *testing.T, options sinkcheck.Options) sinkcheck.Report {
	t.Helper()
	report, err := sinkcheck.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestEachFlawFailsItsOwnCheck(t *testing.T) {
	t.Parallel()
	for f, want := range map[flaw][]sinkcheck.Name{
		sound:              nil,
		numbersItsRecords:  nil,
		keysByTenantAndKey: nil,
		redirects:          {sinkcheck.TakesDelivery},
		echoesKey:          {sinkcheck.TakesDelivery},
		namesNoRecord:      {sinkcheck.NamesRecord},
		keyIsOptional:      {sinkcheck.RefusesMissingKey},
		crashesWithoutKey:  {sinkcheck.RefusesMissingKey},
		takesAnyKey:        {sinkcheck.RefusesWrongKey},
		signatureOptional:  {sinkcheck.RefusesUnsigned},
		takesAnySignature:  {sinkcheck.RefusesForged, sinkcheck.RefusesStale},
		ignoresTimestamp:   {sinkcheck.RefusesStale},
		readsOneSignature:  {sinkcheck.TakesTwoSignatures},
		storesEveryCopy:    {sinkcheck.KeepsOneForRepeat},
		refusesRepeats:     {sinkcheck.KeepsOneForRepeat},
		looksThenInserts:   {sinkcheck.KeepsOneForRace},
		oneRefForAll:       {sinkcheck.KeepsProposalsApart},
		keysByKeyAlone:     {sinkcheck.KeepsTenantsApart},
		refusesNewFields:   {sinkcheck.TakesUnknownFields},
		refusesNewInside:   {sinkcheck.TakesUnknownFields},
		storesThreeByteUTF: {sinkcheck.TakesCJK},
		limitsBodyTo1MiB:   {sinkcheck.TakesLargeBody},
		hangsOnLargeBody:   {sinkcheck.TakesLargeBody, sinkcheck.AnswersInTime},
	} {
		t.Run(string(f), func(t *testing.T) {
			t.Parallel()
			options := optionsFor(t, newSink(f))
			if f == hangsOnLargeBody {
				options.Timeout = 2 * time.Second
			}
			report := run(t, options)

			if got := report.With(sinkcheck.Failed); !slices.Equal(got, want) {
				t.Errorf("failed %v, want %v\n%+v", got, want, report)
			}
			if skipped := report.With(sinkcheck.Skipped); want == nil && skipped != nil {
				t.Errorf("skipped %v for a sound sink", skipped)
			}
			for _, result := range report.Results {
				if result.Verdict == sinkcheck.Failed && (result.Detail == "" || result.Mend == "") {
					t.Errorf("%+v does not say what happened and how to mend it", result)
				}
			}
			if text := fmt.Sprint(report); strings.Contains(text, key) || strings.Contains(text, "\x1b") {
				t.Errorf("the report holds the key or an escape: %q", text)
			}
		})
	}
}

func TestSignatureChecksNeedASecret(t *testing.T) {
	t.Parallel()
	options := optionsFor(t, newSink(signatureOptional))
	options.SigningSecret = ""
	report := run(t, options)

	want := []sinkcheck.Name{sinkcheck.RefusesUnsigned, sinkcheck.RefusesForged, sinkcheck.RefusesStale, sinkcheck.TakesTwoSignatures}
	if !slices.Equal(report.With(sinkcheck.Skipped), want) || report.With(sinkcheck.Failed) != nil {
		t.Errorf("got %+v, want %v skipped and no failure", report, want)
	}
}

func TestASinkThatIsNotThereGetsNoPass(t *testing.T) {
	t.Parallel()
	report := run(t, optionsFor(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })))
	if passed := report.With(sinkcheck.Passed); passed != nil {
		t.Errorf("passed %v", passed)
	}
}

func TestEveryProposalIsMarked(t *testing.T) {
	t.Parallel()
	sink := newSink(sound)
	run(t, optionsFor(t, sink))

	if len(sink.bodies) == 0 {
		t.Fatal("nothing was sent")
	}
	for _, body := range sink.bodies {
		for _, mark := range []string{`"kind":"govern_sink_check"`, `"title":"[TEST] `, `"payload":{}`, `"permit_required":true`} {
			if !strings.Contains(body, mark) {
				t.Fatalf("%.600s lacks %s", body, mark)
			}
		}
	}
}

func TestBadOptionsSendNothing(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*sinkcheck.Options){
		"http or https":  func(o *sinkcheck.Options) { o.URL = strings.TrimPrefix(o.URL, "http://") },
		"no user":        func(o *sinkcheck.Options) { o.URL = strings.Replace(o.URL, "//", "//me:hush@", 1) },
		"tenants":        func(o *sinkcheck.Options) { o.Tenants[1] = o.Tenants[0] },
		"timeout":        func(o *sinkcheck.Options) { o.Timeout = 0 },
		"signing secret": func(o *sinkcheck.Options) { o.SigningSecret = "whsec_hush hush" },
	} {
		sink := newSink(sound)
		options := optionsFor(t, sink)
		change(&options)
		_, err := sinkcheck.Run(t.Context(), options)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") || sink.bodies != nil {
			t.Errorf("got %v after %d requests, want %q after none", err, len(sink.bodies), want)
		}
	}
}

func TestAnInterruptedRunBlamesNoSink(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	options := optionsFor(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { cancel() }))
	if _, err := sinkcheck.Run(ctx, options); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}
