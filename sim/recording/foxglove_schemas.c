#include "sim/recording/foxglove_schemas.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

// A message's fields are NAME:TYPE, or NAME:[TYPE] for a list, and an enumeration's values are bare
// names. A type that has no row here is one of JSON's.
static const struct {
    const char *name, *fields;
} types[] = {
    {"FrameTransforms", "transforms:[FrameTransform]"},
    {"FrameTransform", "timestamp:time parent_frame_id:string child_frame_id:string "
                       "translation:Vector3 rotation:Quaternion"},
    {"PoseInFrame", "timestamp:time frame_id:string pose:Pose"},
    {"LaserScan", "timestamp:time frame_id:string pose:Pose start_angle:number end_angle:number "
                  "ranges:[number] intensities:[number]"},
    {"SceneUpdate", "deletions:[SceneEntityDeletion] entities:[SceneEntity]"},
    {"SceneEntityDeletion", "timestamp:time type:SceneEntityDeletionType id:string"},
    {"SceneEntityDeletionType", "MATCHING_ID ALL"},
    {"SceneEntity", "timestamp:time frame_id:string id:string lifetime:duration "
                    "frame_locked:boolean metadata:[KeyValuePair] arrows:[ArrowPrimitive] "
                    "cubes:[CubePrimitive] spheres:[SpherePrimitive] cylinders:[CylinderPrimitive] "
                    "lines:[LinePrimitive] triangles:[TriangleListPrimitive] texts:[TextPrimitive] "
                    "models:[ModelPrimitive]"},
    {"ArrowPrimitive", "pose:Pose shaft_length:number shaft_diameter:number head_length:number "
                       "head_diameter:number color:Color"},
    {"CubePrimitive", "pose:Pose size:Vector3 color:Color"},
    {"SpherePrimitive", "pose:Pose size:Vector3 color:Color"},
    {"CylinderPrimitive",
     "pose:Pose size:Vector3 bottom_scale:number top_scale:number color:Color"},
    {"LinePrimitive", "type:LineType pose:Pose thickness:number scale_invariant:boolean "
                      "points:[Point3] color:Color colors:[Color] indices:[uint32]"},
    {"LineType", "LINE_STRIP LINE_LOOP LINE_LIST"},
    {"TriangleListPrimitive",
     "pose:Pose points:[Point3] color:Color colors:[Color] indices:[uint32]"},
    {"TextPrimitive", "pose:Pose billboard:boolean font_size:number scale_invariant:boolean "
                      "color:Color text:string"},
    {"ModelPrimitive", "pose:Pose scale:Vector3 color:Color override_color:boolean url:string "
                       "media_type:string data:bytes"},
    {"Pose", "position:Vector3 orientation:Quaternion"},
    {"Vector3", "x:number y:number z:number"},
    {"Point3", "x:number y:number z:number"},
    {"Quaternion", "x:number y:number z:number w:number"},
    {"Color", "r:number g:number b:number a:number"},
    {"KeyValuePair", "key:string value:string"},
};

static json_t *scalar_schema(const char *type) {
    if (text_equal(type, "bytes"))
        return json_pack("{ss ss}", "type", "string", "contentEncoding", "base64");
    if (text_equal(type, "uint32"))
        return json_pack("{ss si}", "type", "integer", "minimum", 0);
    if (!text_equal(type, "time") && !text_equal(type, "duration"))
        return json_pack("{ss}", "type", type);
    json_t *nanoseconds = scalar_schema("uint32");
    json_set_figure(nanoseconds, "maximum", 999999999);
    return json_pack("{ss ss s{so so}}", "type", "object", "title", type, "properties", "sec",
                     scalar_schema(text_equal(type, "time") ? "uint32" : "integer"), "nsec",
                     nanoseconds);
}

static json_t *field_schema(char *type) {
    if (type[0] != '[')
        return foxglove_schema(type);
    type[strlen(type) - 1] = '\0';
    return json_pack("{ss so}", "type", "array", "items", foxglove_schema(type + 1));
}

static json_t *message_schema(char *fields) {
    json_t *properties = json_object();
    json_t *required = json_array();
    while (fields) {
        const char *name = strsep(&fields, ":");
        json_object_set_new(properties, name, field_schema(strsep(&fields, " ")));
        json_append_text(required, name);
    }
    return json_pack("{ss so so}", "type", "object", "properties", properties, "required",
                     required);
}

static json_t *enumeration_schema(char *names) {
    json_t *values = json_array();
    for (int value = 0; names; value++)
        json_array_append_new(values,
                              json_pack("{ss si}", "title", strsep(&names, " "), "const", value));
    return json_pack("{so}", "oneOf", values);
}

json_t *foxglove_schema(const char *type) {
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!text_equal(type, types[i].name))
            continue;
        Text fields = text_format("%s", types[i].fields);
        json_t *schema =
            (strchr(fields.text, ':') ? message_schema : enumeration_schema)(fields.text);
        json_set_text(schema, "title", text_format("foxglove.%s", type).text);
        return schema;
    }
    return scalar_schema(type);
}
