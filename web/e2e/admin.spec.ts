import { randomBytes } from 'node:crypto'
import { choose, click, downloadedText, expectToast, goTo, press, row, submit, takeSecret } from './controls'
import { Api, discard, expect, expectAccessible, sql, test, unique, type Schema } from './rig'

test('an admin takes a tenant from its creation to its deletion', async ({ admin: page, adminApi, newPage }) => {
  const name = `${unique('tenant')} <b>&`
  await page.goto('/app/admin/tenants')
  await page.getByRole('button', { name: 'Create tenant' }).click()
  await page.getByRole('textbox', { name: 'Name' }).fill(name)
  await page.getByLabel('Most running sandboxes').fill('3')
  await submit(page, 'Create tenant')
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(name)
  const path = `/v1/admin/tenants/${page.url().split('/').at(-1)}`

  try {
    await page.getByRole('tab', { name: 'Keys' }).click()
    await page.getByRole('button', { name: 'Create key' }).click()
    await page.getByLabel('Name').fill('agent')
    await press(page, 'Create key')
    const agent = new Api(await takeSecret(page))
    await agent.post('/v1/sandboxes', { runtime: 'gvisor' })

    await page.getByRole('tab', { name: 'Quota' }).click()
    await expect(page.getByRole('meter', { name: 'Running sandboxes' })).toHaveAttribute('aria-valuetext', '1 of 3')
    const limit = page.getByRole('spinbutton', { name: 'Running sandboxes' })
    await limit.fill('0')
    await expect(page.getByText('Below the present use')).toBeVisible()
    await expectAccessible(page)
    await limit.fill('1')
    await page.getByLabel('Storage (MiB)').fill('20480')
    await expectToast(page, 'Quota saved', () => page.keyboard.press('Enter'))
    expect((await adminApi.get(`${path}/quota`)).quota).toMatchObject({ sandboxes: 1, storage_mib: 20480, vcpus: null })
    await expect(agent.post('/v1/sandboxes', { runtime: 'gvisor' })).rejects.toThrow('quota_exceeded')

    await page.getByLabel('Days to keep events').fill('90')
    await page.keyboard.press('Enter')
    await submit(page, 'Change')
    await expect.poll(() => adminApi.get(`${path}/audit-retention`)).toEqual({ retention_days: 90 })

    await page.getByRole('tab', { name: 'Policy ceiling' }).click()
    await page.getByLabel('Denied hosts').fill('internal.example.com')
    await expectToast(page, 'Ceiling saved', () => click(page, 'Save ceiling'))
    expect(await adminApi.get(`${path}/ceiling`)).toMatchObject({ network: { deny: ['internal.example.com'] } })

    await page.getByRole('tab', { name: 'Members' }).click()
    await expect(page.getByText('No members yet')).toBeVisible()
    await page.getByRole('button', { name: 'Add member' }).click()
    const email = `${unique('owner')}@example.com`
    await page.getByLabel('Email').fill(email)
    await press(page, 'Add member')
    const owner = await newPage()
    await owner.goto(await takeSecret(page))
    await expect(owner.getByRole('button', { name: `Switch tenant: ${name}` })).toContainText('Owner')
    await page.getByRole('button', { name: 'Add member' }).click()
    await page.getByLabel('Email').fill(email)
    await press(page, 'Add member')
    await expect(page.getByRole('dialog')).toContainText(`${email} is already a member`)
    await press(page, 'Cancel')

    await goTo(page, 'Audit log')
    await page.getByRole('combobox', { name: 'Log', exact: true }).selectOption(name)
    await page.getByRole('button', { name: 'Verify chain' }).click()
    await expect(page.getByText('is intact')).toBeVisible()
    await goTo(page, 'Audit log')
    await expect(page.getByText('is intact')).toBeHidden()

    await goTo(page, 'Overview')
    await page.getByRole('group', { name: 'Start times' }).focus()
    await expect(page.getByRole('group', { name: 'Start times' })).toContainText('p99')
    await expect(page.getByRole('group', { name: 'Median start' })).toContainText(/Median start[\d.]+ m?s/)
    for (const chart of ['Sandboxes', 'Errors', 'Capacity reserved']) {
      await expect(page.getByRole('group', { name: chart, exact: true })).toBeVisible()
    }
    await expectAccessible(page)

    await goTo(page, 'Tenants')
    await page.getByLabel('Search tenants').fill(name)
    await expect(page.getByRole('row')).toHaveCount(2)
    await expect(row(page, name)).toContainText('1 / 1')
    await page.getByRole('link', { name }).click()
    await page.getByRole('button', { name: 'Suspend' }).click()
    await submit(page, 'Suspend')
    await expect(agent.get('/v1/sandboxes')).rejects.toThrow('tenant_suspended')

    await owner.goto('/')
    await expect(owner.getByText(`${name} is suspended`)).toBeVisible()
    await expectToast(page, 'Reinstated', () => click(page, 'Reinstate'))
    await agent.get('/v1/sandboxes')

    await choose(page, 'More actions', 'Delete tenant')
    await expect(page.getByRole('button', { name: 'Delete tenant' })).toBeDisabled()
    await page.getByLabel('to confirm').fill(name)
    await submit(page, 'Delete tenant')
    await expect.poll(() => adminApi.get(path).catch(String)).toContain('404')
  } finally {
    await discard(path)
  }
})

test('usage is summed by tenant and label, and exported', async ({ admin: page, tenant }) => {
  sql(
    `INSERT INTO usage_days (tenant_id, day, labels_hash, labels, vcpu_seconds, egress_bytes)
     SELECT :'tenant', day::date, team::bytea, jsonb_build_object('team', team), hours * 3600, 1048576
     FROM (VALUES ('2025-03-01', 'search', 2), ('2025-03-03', 'search', 3), ('2025-03-03', '=1+1', 7), ('2025-03-04', 'later', 50))
       AS used (day, team, hours)`,
    { tenant: tenant.id },
  )
  await page.goto('/app/admin/usage?from=2025-03-01&to=2025-03-03')
  await expect(row(page, tenant.name).getByRole('cell')).toHaveText([tenant.name, '12', '0', '0', '3 MiB'])
  await page.getByRole('combobox', { name: 'Tenant' }).selectOption(tenant.name)
  await page.getByLabel('Split by label').fill('team')
  await page.keyboard.press('Enter')
  await expect(row(page, 'team=search').getByRole('cell').nth(1)).toHaveText('5')
  const chart = page.getByRole('group', { name: 'vCPU hours by day' })
  await chart.press('ArrowLeft')
  await chart.press('ArrowLeft')
  await expect(chart).toContainText(`Mar 1${tenant.name} · team==1+10${tenant.name} · team=search2`)
  await page.getByRole('button', { name: 'team=search' }).click()
  await chart.focus()
  await expect(chart).toContainText(/Mar 3.*team==1\+17$/)
  await expectAccessible(page)
  const csv = await downloadedText(page, () => page.getByRole('link', { name: 'Export CSV' }).click())
  expect(csv.trim().split('\n')).toHaveLength(4)
  expect(csv).toContain("'=1+1")
})

test('an admin sees the hosts, and cordons, drains and removes one', async ({ admin: page, adminApi, upstream }) => {
  const real = (await adminApi.get<Schema<'HostList'>>('/v1/admin/hosts')).items.find((host) => host.state === 'ready')
  // Other tests need the real host, so the one to change is a spare that has been shut down.
  const [spare, address] = [randomBytes(10).toString('hex'), new URL(upstream.url).host]
  sql(
    `INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib, accepting)
     VALUES (:'spare', :'address', 1, 1, 1, 0, 0, false)`,
    { spare, address },
  )
  const path = `/v1/admin/hosts/${spare}`
  try {
    await page.goto('/app/admin/hosts')
    await expect(row(page, `${real?.address}`)).toContainText(/Ready.*gvisor.*\d GiB/)
    await expectAccessible(page)
    await choose(page, `Actions for ${address}`, 'Cordon')
    await expect(row(page, address)).toContainText('Cordoned')
    await page.getByRole('link', { name: address }).click()
    await page.getByRole('button', { name: 'Uncordon' }).click()
    await expect.poll(() => adminApi.get(path)).toMatchObject({ cordoned: false })
    await page.getByRole('button', { name: 'Drain' }).click()
    await submit(page, 'Drain')
    await expect(page.getByText('Nothing is only on this host')).toBeVisible()
    await choose(page, 'More actions', 'Declare lost')
    await page.getByLabel('to confirm').fill(address)
    await submit(page, 'Declare lost')
    expect(await adminApi.get(path)).toMatchObject({ state: 'lost' })
    await choose(page, 'More actions', 'Remove')
    await page.getByLabel('to confirm').fill(address)
    await submit(page, 'Remove host')
    await expect(adminApi.get(path)).rejects.toThrow('404')
  } finally {
    sql(`DELETE FROM hosts WHERE id = :'spare'`, { spare })
  }

  const name = unique('rack')
  await page.getByRole('tab', { name: 'Join tokens' }).click()
  await page.getByRole('button', { name: 'Add host' }).click()
  await page.getByLabel('Name').fill(name)
  await page.getByLabel('Hosts that may join').fill('3')
  await press(page, 'Create join token')
  expect(await takeSecret(page)).toMatch(/^\S{32,}$/)
  await expect(row(page, name)).toContainText('0 of 3')
  await row(page, name).getByRole('button', { name: 'Revoke' }).click()
  await submit(page, 'Revoke')
  await expect(row(page, name)).toContainText('Revoked')
})

test('an admin manages users, admin keys and warm pools', async ({ admin: page, adminApi }) => {
  const email = `${unique('user')}@example.com`
  await page.goto(`/app/admin/users?search=${email}`)
  await page.getByRole('button', { name: 'Create user' }).click()
  await page.getByRole('textbox', { name: 'Email' }).fill(email)
  await submit(page, 'Create user')
  await choose(page, `Actions for ${email}`, 'Edit')
  await page.getByLabel('New password').fill('twelve characters')
  await page.getByLabel('Platform admin').check()
  await submit(page, 'Save')
  await expect(row(page, email)).toContainText(/Platform admin.*Password/)
  await choose(page, `Actions for ${email}`, 'Delete')
  await submit(page, 'Delete user')
  await expect(page.getByText('No user matches')).toBeVisible()

  await goTo(page, 'Audit log')
  await expect(row(page, 'user.create').filter({ hasText: email })).toContainText(/admin-\w+@example.com/)

  await goTo(page, 'Admin keys')
  await page.getByRole('button', { name: 'Create key' }).click()
  await page.getByLabel('Name').fill(email)
  await press(page, 'Create key')
  const key = new Api(await takeSecret(page))
  expect(await key.get('/v1/me')).toMatchObject({ admin: true })
  await choose(page, `Actions for ${email}`, 'Revoke')
  await submit(page, 'Revoke')
  await expect(key.get('/v1/me')).rejects.toThrow('401')

  await goTo(page, 'Warm pools')
  await page.getByRole('button', { name: 'Create pool' }).click()
  await page.getByLabel('Runtime').selectOption('gvisor')
  await page.getByLabel('Memory (MiB)').fill('321')
  await page.getByLabel('Machines on each host').fill('0')
  await submit(page, 'Create pool')
  const { items } = await adminApi.get<Schema<'PoolList'>>('/v1/admin/pools')
  expect(items).toContainEqual(
    expect.objectContaining({ template: 'base', runtime: 'gvisor', memory_mib: 321, minimum: 0 }),
  )
  await row(page, '321 MiB').getByRole('button').click()
  await page.getByRole('menuitem', { name: 'Resize' }).click()
  await page.getByLabel('Machines on each host').fill('1')
  await submit(page, 'Save')
  await expect(row(page, '321 MiB').getByRole('cell').nth(3)).toHaveText('1')
  await row(page, '321 MiB').getByRole('button').click()
  await page.getByRole('menuitem', { name: 'Delete' }).click()
  await submit(page, 'Delete')
  await expect(row(page, '321 MiB')).toBeHidden()
})
