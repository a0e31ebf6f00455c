import type { ReactNode } from 'react'
import { useApi } from '@/api'
import { Card, Loaded, Meter, Page } from '@/ui'
import { limitNames, limits, usedOf } from './quota'
import { UsageReport } from './UsageReport'

export function Usage(): ReactNode {
  const quota = useApi('/v1/quota', undefined, { refetchInterval: 10_000 })
  return (
    <Page title="Usage and quota">
      <Card title="Quota" description="What is in use now. A platform admin sets the limits.">
        <Loaded query={quota}>
          {(status) => (
            <div className="quota-meters">
              {limitNames.map((name) => {
                const { label, format } = limits[name]
                const used = usedOf(status, name)
                const limit = status.quota[name]
                if (used !== undefined)
                  return <Meter key={name} label={label} value={used} max={limit} format={format} />
                return (
                  <div key={name} className="meter-text">
                    <span>{label}</span>
                    <span className="muted">{limit == null ? 'no limit' : format(limit)}</span>
                  </div>
                )
              })}
            </div>
          )}
        </Loaded>
      </Card>
      <UsageReport />
    </Page>
  )
}

export function PlatformUsage(): ReactNode {
  return (
    <Page title="Usage" description="What each tenant has used, by days in UTC.">
      <UsageReport />
    </Page>
  )
}
