#include "sim/obstacles/occupancy_map.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sim/input/yaml_document.h"
#include "sim/obstacles/image.h"
#include "sim/obstacles/outline.h"

typedef enum { MODE_TRINARY, MODE_SCALE, MODE_RAW } Mode;

typedef struct {
    double resolution_m;
    double origin[3]; // x, y and yaw
    bool is_negated;
    double occupied_above;
    int mode;
} Legend;

// map_server needs `free_thresh` too, but free and unknown cells are alike to a beam.
static bool keys_check(const char *path, const YamlNode *root, Error *error) {
    static const char *const needed[][2] = {{"image", "map.png"},
                                            {"resolution", "0.05"},
                                            {"origin", "[0, 0, 0]"},
                                            {"negate", "0"},
                                            {"occupied_thresh", "0.65"}};
    if (root->kind != YAML_MAP)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is not an occupancy map, which has keys such as image and resolution",
                    path);
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!yaml_node_given(root, needed[i][0]))
            return REFUSE(error, root->origin, "an occupancy map needs the key %s, as in '%s: %s'",
                          needed[i][0], needed[i][0], needed[i][1]);
    return true;
}

static bool negate_read(const YamlNode *node, bool *is_negated, Error *error) {
    double number = 0;
    if (node->kind == YAML_SCALAR && text_to_number(node->text, &number) &&
        (number == 0 || number == 1)) {
        *is_negated = number == 1;
        return true;
    }
    return yaml_node_to_boolean(node, "negate", is_negated, error) ||
           REFUSE(error, node->origin, "negate must be 0, 1, false or true, not %s",
                  yaml_node_describe(node).text);
}

static bool legend_read(const YamlNode *root, Legend *legend, Error *error) {
    static const char *const modes[] = {"trinary", "scale", "raw", NULL};
    static const Bounds pose[] = {{-1e7, 1e7, false}, {-1e7, 1e7, false}, {-7, 7, false}};
    const YamlNode *mode = yaml_node_given(root, "mode");
    return yaml_node_to_number(yaml_node_find(root, "resolution"), "resolution",
                               (Bounds){1e-4, 100, false}, &legend->resolution_m, error) &&
           yaml_node_to_numbers(yaml_node_find(root, "origin"), "[x, y, yaw in radians]", 3, pose,
                                legend->origin, error) &&
           negate_read(yaml_node_find(root, "negate"), &legend->is_negated, error) &&
           yaml_node_to_number(yaml_node_find(root, "occupied_thresh"), "occupied_thresh",
                               (Bounds){0, 1, false}, &legend->occupied_above, error) &&
           (!mode || yaml_node_to_word(mode, "mode", modes, &legend->mode, error));
}

static bool image_locate(const char *path, const YamlNode *node, Path *image, Error *error) {
    if (node->kind != YAML_SCALAR || yaml_node_is_empty(node))
        return REFUSE(error, node->origin, "image must name a file, not %s",
                      yaml_node_describe(node).text);
    *image = path_join(path_folder(path).text, node->text);
    return file_exists(image->text) ||
           REFUSE(error, node->origin,
                  "there is no image %s; put it beside this file, and give just its name",
                  image->text);
}

// The rules of map_server, which in the trinary mode averages opacity in as a fourth colour.
static bool pixel_is_occupied(const Image *image, size_t pixel, const Legend *legend) {
    const size_t first = pixel * image->channels;
    const bool has_alpha = image->channels % 2 == 0;
    const int opacity = has_alpha ? image_sample(image, first + image->channels - 1) : image->white;
    int light = 0;
    for (int colour = 0; colour < 3; colour++)
        light += image_sample(image, first + (image->channels > 2 ? colour : 0));
    int white = 3 * image->white;
    if (legend->mode == MODE_RAW) {
        const double percent = round(255.0 * light / white);
        return percent <= 100 && percent / 100 > legend->occupied_above;
    }
    if (legend->mode == MODE_SCALE && opacity < image->white)
        return false;
    if (legend->mode == MODE_TRINARY && has_alpha) {
        light += opacity;
        white += image->white;
    }
    return (double)(legend->is_negated ? light : white - light) / white > legend->occupied_above;
}

static bool image_outline(const Image *image, const Legend *legend, Walls *walls) {
    const double yaw = legend->origin[2];
    CellGrid grid =
        cell_grid_create(image->width, image->height, (Point){legend->origin[0], legend->origin[1]},
                         (Point){legend->resolution_m * cos(yaw), legend->resolution_m * sin(yaw)});
    size_t pixel = 0;
    for (int row = image->height - 1; row >= 0; row--)
        for (int column = 0; column < image->width; column++)
            if (pixel_is_occupied(image, pixel++, legend))
                cell_grid_fill(&grid, column, row);
    int64_t room = MAX_WALL_EDGES;
    for (int32_t i = 0; i < walls->count; i++)
        room -= walls->items[i].count - 1;
    const bool fits = cell_grid_outline(&grid, room, walls);
    free(grid.marks);
    return fits;
}

static bool map_read(const char *path, const YamlNode *root, Walls *walls, Path *image_path,
                     Error *error) {
    Legend legend = {0};
    if (!keys_check(path, root, error))
        return false;
    const YamlNode *name = yaml_node_find(root, "image");
    if (!image_locate(path, name, image_path, error) || !legend_read(root, &legend, error))
        return false;
    Image image;
    const bool ok =
        (image_read(image_path->text, &image, error) ||
         error_locate(error, origin_describe(name->origin).text)) &&
        (image_outline(&image, &legend, walls) ||
         REFUSE(error, name->origin,
                "the walls of %s have more than the limit of %s straight edges; remove its "
                "speckles, crop it or scale it down",
                image_path->text, text_count(MAX_WALL_EDGES).text));
    free(image.samples);
    return ok;
}

bool occupancy_map_read(const char *path, Walls *walls, Path *image, Error *error) {
    if (text_ends_with(path, ".png") || text_ends_with(path, ".pgm"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is an image; name the YAML file that gives its resolution and origin",
                    path);
    YamlNode root;
    const bool ok = document_read(path, &root, error) && map_read(path, &root, walls, image, error);
    yaml_node_free(&root);
    return ok;
}
