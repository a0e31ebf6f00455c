import type { ReactNode } from 'react'
import type { PagedList } from '@/api'
import { Button } from './Button'
import { ErrorNotice, ErrorState, Loading, staleTitle } from './States'

export interface Column<Row> {
  header: string
  cell: (row: Row) => ReactNode
  align?: 'end'
  width?: string
  /** Left out on a narrow screen. */
  wide?: boolean
  hideHeader?: boolean
  /** Takes the width that the others leave. Its content should truncate. */
  grow?: boolean
}

interface TableProps<Row> {
  label: string
  rows: readonly Row[]
  rowKey: (row: Row) => string
  columns: (Column<Row> | false)[]
  empty?: ReactNode
}

export function Table<Row>({ label, rows, rowKey, columns, empty }: TableProps<Row>): ReactNode {
  if (rows.length === 0 && empty) return empty
  const shown = columns.filter((column) => !!column)
  const classes = ({ align, wide, grow }: Column<Row>): string =>
    `${align ? 'cell-end' : ''} ${grow ? 'cell-grow' : ''} ${wide ? 'wide-only' : ''}`
  return (
    <div className="table-scroll" tabIndex={0} role="group" aria-label={label}>
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {shown.map((column) => (
              <th key={column.header} scope="col" className={classes(column)} style={{ width: column.width }}>
                {column.hideHeader ? <span className="sr-only">{column.header}</span> : column.header}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {shown.map((column) => (
                <td key={column.header} className={classes(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}

interface PagedTableProps<Row> extends Omit<TableProps<Row>, 'rows'> {
  list: PagedList<Row>
}

export function PagedTable<Row>({ list, ...table }: PagedTableProps<Row>): ReactNode {
  if (list.isPending) return <Loading />
  if (list.error && list.items.length === 0) return <ErrorState error={list.error} retry={list.refetch} />
  return (
    <>
      {list.error && <ErrorNotice title={staleTitle} error={list.error} />}
      <Table rows={list.items} {...table} />
      {list.hasMore && (
        <div className="table-more">
          <Button size="sm" busy={list.isLoadingMore} onClick={list.loadMore}>
            Load more
          </Button>
        </div>
      )}
    </>
  )
}
