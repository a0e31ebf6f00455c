package ops

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"sync"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	contentRangeFormat = "bytes %d-%d/%d"
	maxPathBytes       = 4095
)

// Download is bytes on their way out of a sandbox. Reading Body fails if they are cut short. It must be closed.
type Download struct {
	Body io.ReadCloser
	// Length is -1 if it is not known.
	Length int64
	// ContentRange is set, in HTTP's form, if Body is a part of the file.
	ContentRange string
}

// DownloadFile reads a file, or the part that an HTTP Range names.
func (s *Service) DownloadFile(ctx context.Context, who auth.Principal, file FileRef, byteRange string) (Download, error) {
	return s.download(ctx, who, guestlink.FilePath, file, byteRange)
}

// DownloadArchive reads a directory's contents as a tar.
func (s *Service) DownloadArchive(ctx context.Context, who auth.Principal, dir FileRef) (Download, error) {
	return s.download(ctx, who, guestlink.ArchivePath, dir, "")
}

func (s *Service) download(ctx context.Context, who auth.Principal, route string, file FileRef, byteRange string) (download Download, err error) {
	err = s.deliver(ctx, file.reading(who), func(link *link) (err error) {
		download, err = link.download(ctx, link.url+route+"?"+file.query().Encode(), byteRange)
		return err
	})
	return download, err
}

func (l *link) download(ctx context.Context, url, byteRange string) (Download, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Download{}, err
	}
	if byteRange != "" {
		request.Header.Set("Range", byteRange)
	}
	response, err := l.transfer(request)
	if err != nil {
		return Download{}, err
	}
	download, err := checkDownload(response, byteRange != "")
	if err != nil {
		response.Body.Close()
	}
	return download, err
}

func checkDownload(response *http.Response, rangeAsked bool) (Download, error) {
	if err := problem.FromResponse(response); err != nil {
		return Download{}, err
	}
	download := Download{Body: response.Body, Length: response.ContentLength}
	if response.StatusCode == http.StatusOK {
		return download, nil
	}
	var first, last, size int64
	_, err := fmt.Sscanf(response.Header.Get("Content-Range"), contentRangeFormat, &first, &last, &size)
	if response.StatusCode != http.StatusPartialContent || !rangeAsked || err != nil ||
		first < 0 || last < first || size <= last || download.Length != last-first+1 {
		return Download{}, errors.New("unexpected status or range")
	}
	download.ContentRange = fmt.Sprintf(contentRangeFormat, first, last, size)
	return download, nil
}

// Upload is bytes on their way into a sandbox.
type Upload struct {
	Body io.Reader
	// Length is -1 if it is not known.
	Length int64
	// Cut, if set, fails a read of Body that waits for the client. A takeover's refusal then need not wait for it too.
	Cut func()
}

// UploadFile replaces a file atomically. A nil mode leaves the choice to the guest.
func (s *Service) UploadFile(ctx context.Context, who auth.Principal, file FileRef, mode *uint32, upload Upload) error {
	query := file.query()
	if mode != nil {
		query.Set("mode", strconv.FormatUint(uint64(*mode), 8))
	}
	_, err := s.upload(ctx, file.writing(who), guestlink.FilePath+"?"+query.Encode(), upload)
	return err
}

// UploadWithAttributes is UploadFile for a file with extended attributes. It returns the file's absolute path.
func (s *Service) UploadWithAttributes(ctx context.Context, who auth.Principal, file FileRef, attributes map[string]string, upload Upload) (string, error) {
	query := file.query()
	for name, value := range attributes {
		query.Add("attribute", name+"="+value)
	}
	answer, err := s.upload(ctx, file.writing(who), guestlink.FilePath+"?"+query.Encode(), upload)
	if err != nil {
		return "", err
	}
	written, err := url.QueryUnescape(answer.Get(guestlink.PathHeader))
	if err != nil || !path.IsAbs(written) || len(written) > maxPathBytes {
		return "", errMalformedAnswer
	}
	return written, nil
}

// UploadArchive unpacks a tar, gzipped or not, into a directory.
func (s *Service) UploadArchive(ctx context.Context, who auth.Principal, dir FileRef, upload Upload) error {
	_, err := s.upload(ctx, dir.writing(who), guestlink.ArchivePath+"?"+dir.query().Encode(), upload)
	return err
}

func (s *Service) upload(ctx context.Context, d delivery, target string, upload Upload) (answer http.Header, err error) {
	err = s.cutByTakeover(ctx, d, func(ctx context.Context) (err error) {
		cut := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			defer close(cut)
			if upload.Cut != nil && problem.Is(context.Cause(ctx), problem.TakenOver) {
				upload.Cut()
			}
		})
		answer, err = s.relayUpload(ctx, d, target, upload)
		if !stop() {
			<-cut // The connection may go on to serve another request.
		}
		return err
	})
	return answer, err
}

func (s *Service) relayUpload(ctx context.Context, d delivery, target string, upload Upload) (answer http.Header, err error) {
	var readErr error
	err = s.deliver(ctx, d, func(link *link) error {
		request, body, err := upload.request(ctx, link.url+target)
		if err != nil {
			return err
		}
		response, err := link.transfer(request)
		if err == nil {
			answer, err = response.Header, problem.FromResponse(response)
			response.Body.Close()
		}
		var used bool
		if used, readErr = body.takeBack(); used && d.mayRepeat(link.explain(ctx, err)) {
			return problem.New(problem.Interrupted, "the sandbox changed state during the upload; send it again")
		}
		return err
	})
	if err != nil && readErr != nil {
		return nil, errBodyCutShort
	}
	return answer, err
}

var errBodyCutShort = problem.New(problem.InvalidRequest, "the upload's body stopped before its end; send it again")

// request returns one try of the upload, and its body, which must be taken back afterwards.
func (u Upload) request(ctx context.Context, url string) (*http.Request, *lentBody, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, nil)
	body := &lentBody{reader: u.Body}
	if err == nil && u.Length != 0 {
		request.Body, request.ContentLength = io.NopCloser(body), u.Length
		request.Header.Set("Expect", "100-continue") // A refusal then leaves the body unread, for the next try.
	}
	return request, body, err
}

func (f FileRef) query() url.Values {
	query := url.Values{"path": {f.Path}}
	if f.User != "" {
		query.Set("user", f.User)
	}
	if f.Options.GetElevated() {
		query.Set("elevated", "true")
	}
	return query
}

// lentBody lends a reader to the HTTP transport, which may go on reading it after a request has ended.
type lentBody struct {
	reader io.Reader

	mutex           sync.Mutex
	used, takenBack bool
	err             error
}

func (b *lentBody) Read(buffer []byte) (int, error) {
	b.mutex.Lock()
	takenBack := b.takenBack
	b.used = true
	b.mutex.Unlock()
	if takenBack {
		return 0, io.ErrClosedPipe
	}
	n, err := b.reader.Read(buffer)
	if err != nil && !errors.Is(err, io.EOF) {
		b.mutex.Lock()
		b.err = err
		b.mutex.Unlock()
	}
	return n, err
}

// takeBack refuses further reads. It reports whether there were any, and how they failed.
func (b *lentBody) takeBack() (used bool, err error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.takenBack = true
	return b.used, b.err
}
