package account

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

var sample = Database{
	Passwd: "root:x:0:0:root:/root:/bin/bash\n#old:x:7:7::/:/bin/sh\nbroken:x\n\n" +
		"user:x:1000:1001::/home/user:/bin/bash\r\nhomeless:x:2000:2000:::",
	Group: "root:x:0:\nsudo:x:27:other,user\nuser:x:1001:user\nusers:x:100:username\nstaff:x:50:\n",
}

func TestLookup(t *testing.T) {
	user := Account{Name: "user", UID: 1000, GID: 1001, Groups: []uint32{1001, 27}, Home: "/home/user", Shell: "/bin/bash"}
	staff := user
	staff.GID, staff.Groups = 50, []uint32{50, 27, 1001}
	bareRoot := Account{Name: "root", Groups: []uint32{0}, Home: "/root"}

	for _, test := range []struct {
		database Database
		spec     string
		want     Account
	}{
		{sample, "", user},
		{sample, "user", user},
		{sample, "1000", user},
		{sample, "user:staff", staff},
		{sample, "1000:50", staff},
		{sample, "homeless", Account{Name: "homeless", UID: 2000, GID: 2000, Groups: []uint32{2000}, Home: "/"}},
		{sample, "7", Account{Name: "7", UID: 7, GID: 7, Groups: []uint32{7}, Home: "/"}},
		{Database{}, "", bareRoot},
		{Database{}, "root:root", bareRoot},
		{Database{}, "0", bareRoot},
		{Database{}, "5:6", Account{Name: "5", UID: 5, GID: 6, Groups: []uint32{6}, Home: "/"}},
	} {
		found, err := test.database.Lookup(test.spec)
		require.NoError(t, err, "%q", test.spec)
		assert.Equal(t, test.want, found, "%q", test.spec)
	}
}

func TestLookupRefusesWhatNamesNobody(t *testing.T) {
	for _, spec := range []string{"nobody", "broken", "#old", "user:", ":0", "user:wheel", "-1", "4294967295", "4294967296", "1:4294967295"} {
		_, err := sample.Lookup(spec)
		assert.True(t, problem.Is(err, problem.InvalidRequest), "%q: %v", spec, err)
	}
}

func TestNamesFallBackToDigits(t *testing.T) {
	assert.Equal(t, "user", sample.UserName(1000))
	assert.Equal(t, "sudo", sample.GroupName(27))
	assert.Equal(t, "27", sample.UserName(27))
}
