typedef struct {
    int key;
    int left, right; /* places in the array, or -1 */
} TreeNode;

/* No path is longer than the tree is large, so even a damaged tree cannot make the walk run on. */
kernel void search(global const TreeNode *tree, int size, int root, global const int *keys, global int *places)
{
    size_t i = get_global_id(0);
    int at = root, key = keys[i];
    places[i] = -1;
    for (int depth = 0; depth < size && at >= 0 && at < size; depth++) {
        if (tree[at].key == key) {
            places[i] = at;
            break;
        }
        at = key < tree[at].key ? tree[at].left : tree[at].right;
    }
}
