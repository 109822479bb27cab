package deploy_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheGatewayIsPublishedAndOnlyOnLoopback(t *testing.T) {
	var published []string
	for name, service := range loadProject(t).Services {
		if service.NetworkMode == "host" {
			t.Errorf("%s shares the host's network", name)
		}
		for _, port := range service.Ports {
			published = append(published, name+" "+port.HostIP+":"+port.Published)
		}
	}
	if want := []string{"gateway 127.0.0.1:8080"}; !slices.Equal(published, want) {
		t.Errorf("published %q, want %q", published, want)
	}
}

func TestStoresKeepTheirDataInVolumes(t *testing.T) {
	project := loadProject(t)
	for name, directories := range map[string][]string{"mysql": {"/var/lib/mysql"}, "redis": {"/data"}, "zookeeper": {"/data", "/datalog"}} {
		for _, volume := range project.Services[name].Volumes {
			if _, named := project.Volumes[volume.Source]; named {
				directories = slices.DeleteFunc(directories, func(directory string) bool { return directory == volume.Target })
			}
		}
		if len(directories) > 0 {
			t.Errorf("%s has no named volume at %q", name, directories)
		}
	}
}

func TestEveryInstanceIsBalancedScrapedAndWaitedFor(t *testing.T) {
	project := loadProject(t)
	gateway, prometheus := readFile(t, "nginx.conf"), readFile(t, "prometheus.yml")
	locks := map[string][]string{}
	for name, service := range project.Services {
		if len(service.Command) != 2 || service.Command[0] != "serve" {
			continue
		}
		kind := service.Command[1]
		locks[kind] = append(locks[kind], strings.Split(*service.Environment["SECKILL_LOCK"], ":")[0])
		if !regexp.MustCompile(`upstream ` + kind + ` \{[^}]*server ` + name + `:8080`).MatchString(gateway) {
			t.Errorf("%s is not in the gateway's upstream %s", name, kind)
		}
		if !strings.Contains(prometheus, `"`+name+`:8080"`) {
			t.Errorf("%s is not scraped", name)
		}
		if !project.Services["gateway"].DependsOn[name].Restart {
			t.Errorf("the gateway would keep the old address of %s", name)
		}
	}
	for kind, want := range map[string]string{"order": "redis redis redis", "inventory": "redis", "payment": "zk zk"} {
		if got := strings.Join(locks[kind], " "); got != want {
			t.Errorf("the %s instances lock with %q, want %q", kind, got, want)
		}
	}
}

func TestTheImageIsBuiltWithTheModulesGo(t *testing.T) {
	version := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(readFile(t, "../go.mod"))[1]
	if !strings.Contains(readFile(t, "../Dockerfile"), "FROM golang:"+version+"-") {
		t.Errorf("the Dockerfile does not build with Go %s", version)
	}
}
