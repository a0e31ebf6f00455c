package gateway_test

import "maps"

const oneCell = `{"code": "1"}`

func init() {
	maps.Copy(walked, map[string]trial{
		"runCode": {body: oneCell, refusal: guest}, "streamCode": {body: oneCell, refusal: guest},
		"createCodeContext": {refusal: guest}, "listCodeContexts": {refusal: guest}, "deleteCodeContext": {refusal: guest},
		"interruptCodeContext": {refusal: guest}, "restartCodeContext": {refusal: guest},
	})
	objects["context"] = func(s *scene) string { return "bash" + s.fill("{unique}") } // Only the guest knows its contexts.
}
