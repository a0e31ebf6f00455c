package gateway_test

import (
	"context"
	"maps"

	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
)

const newVolume = `{"name": "{unique}"}`

func init() {
	file := trial{query: "path=a", refusal: guest}
	maps.Copy(walked, map[string]trial{
		"createVolume": {body: newVolume}, "listVolumes": {}, "getVolume": {}, "deleteVolume": {},
		"resizeVolume": {body: `{"size_mib": 2}`}, "revertVolume": {},

		"downloadVolumeFile": file, "uploadVolumeFile": file, "removeVolumeFile": file, "statVolumeFile": file, "listVolumeFiles": file,
		"changeVolumeFile":    {query: "path=a", body: `{"mode": "0600"}`, refusal: guest},
		"makeVolumeDirectory": {body: `{"path": "a"}`, refusal: guest},
		"moveVolumeFile":      {body: `{"source": "a", "destination": "b"}`, refusal: guest},
	})
	objects["volume"] = func(s *scene) string { return s.make(s.owner, "/v1/volumes", newVolume) }
}

func (s *fakeScheduler) ReachVolume(context.Context, *schedulerv1.ReachVolumeRequest) (*schedulerv1.VolumeRoute, error) {
	return &schedulerv1.VolumeRoute{HostId: hostID, Address: s.f.agent.address, Epoch: 1}, nil
}

func (s *fakeScheduler) ResizeVolume(_ context.Context, request *schedulerv1.ResizeVolumeRequest) (*done, error) {
	s.f.sql(`UPDATE volumes SET size_mib = $2 WHERE id = $1`, request.VolumeId, request.SizeMib)
	return &done{}, nil
}

func (s *fakeScheduler) RevertVolume(_ context.Context, request *schedulerv1.RevertVolumeRequest) (*done, error) {
	s.f.sql(`UPDATE volumes SET reverted_at = now() WHERE id = $1`, request.VolumeId)
	return &done{}, nil
}
