typedef struct {
    float x, y;
} Point;

kernel void assign(global const Point *points, global const Point *centres, int k, global int *labels)
{
    size_t i = get_global_id(0);
    float nearest = INFINITY;
    for (int c = 0; c < k; c++) {
        float dx = points[i].x - centres[c].x, dy = points[i].y - centres[c].y, square = dx * dx + dy * dy;
        if (square < nearest) {
            nearest = square;
            labels[i] = c;
        }
    }
}

/* One work-item for each centre. A centre without points stays where it is. */
kernel void recentre(global const Point *points, global const int *labels, int n, global Point *centres)
{
    int c = get_global_id(0), members = 0;
    float x = 0, y = 0;
    for (int i = 0; i < n; i++) {
        if (labels[i] == c) {
            x += points[i].x;
            y += points[i].y;
            members++;
        }
    }
    if (members > 0)
        centres[c] = (Point){x / members, y / members};
}
