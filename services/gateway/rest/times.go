package rest

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

func utc(moment *time.Time) *time.Time {
	if moment == nil {
		return nil
	}
	return new(moment.UTC())
}

func timeOrZero(moment *time.Time) time.Time {
	if moment == nil {
		return time.Time{}
	}
	return moment.UTC()
}

// guestTime gives the start of 1970 for a time that RFC 3339 cannot write, as any program can give a file.
func guestTime(timestamp *timestamppb.Timestamp) time.Time {
	if !timestamp.IsValid() {
		return time.Unix(0, 0).UTC()
	}
	return timestamp.AsTime()
}
